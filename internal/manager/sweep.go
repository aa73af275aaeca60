package manager

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
)

// After a sweep that met a problem, the next follows by itself. The wait doubles each time.
const (
	firstRetry = 100 * clock.Millisecond
	lastRetry  = 10 * clock.Second
	// linkRetry is the longest while the manager waits for its own link, of which no trap tells.
	linkRetry = clock.Second
)

// schedule says when sweeps run.
type schedule struct {
	sweep *sweep // under way
	timer clock.Timer
	// due says that another sweep is to start at once, and thorough that the next trusts nothing.
	due, thorough bool
	// rereadPorts says that the next sweep reads the ports of every switch, whatever its flag says.
	rereadPorts bool
	retry       clock.Time
	// undecided says that the next sweep, which is soon, may change who the master is.
	undecided bool
	// serial numbers the sweeps begun, and sweeps counts those finished as the master.
	serial uint32
	sweeps int
}

// A sweep is one pass over the subnet.
type sweep struct {
	*Manager
	number      uint32
	thorough    bool
	rereadPorts bool
	stages      []stage
	stage       string
	began       clock.Time
	report      SweepReport
	// failed says that the stage just run had a failure.
	failed bool
	// routing says that tables are being computed, and routed lets the stage that waits for them end.
	routing bool
	routed  func()
	// applied is the revision of the policy that the sweep gives to ports.
	applied uint32
	// recheck asks for another sweep soon, because a manager has yet to make up its mind.
	recheck bool
	// pending are the ports that may not follow the policy, and troubled those that then failed to.
	pending  []*subnet.Port
	troubled map[*subnet.Port]bool
	// outdated are the ports whose aliases have changed during the sweep.
	outdated map[*subnet.Port]bool
}

// A stage adds its requests to a batch. The next runs when they are all answered.
type stage struct {
	name string
	run  func(*sweep, *batch)
}

func allStages() []stage {
	return []stage{
		{"discovering", (*sweep).discover},
		{"discovering", (*sweep).prune},
		{"electing", (*sweep).pollOtherManagers},
		{"electing", (*sweep).elect},
		{"assigning LIDs", (*sweep).assignLIDs},
		{"reading tables", (*sweep).readLinear},
		{"routing", (*sweep).route},
		{"configuring ports", (*sweep).readKeys},
		{"configuring ports", (*sweep).writeEndKeys},
		{"configuring ports", (*sweep).writeSwitchKeys},
		{"configuring ports", (*sweep).arm},
		{"configuring ports", (*sweep).writeLanes},
		{"activating ports", (*sweep).activateCore},
		{"writing routes", (*sweep).awaitRoutes},
		// No route may move to a link before that is active.
		{"writing routes", (*sweep).writeLinear},
		{"activating ports", (*sweep).activateEdge},
		{"activating ports", (*sweep).writeBKeys},
		{"building multicast trees", (*sweep).publish},
	}
}

// Sweep asks for a sweep, to start after any that is under way. A thorough one reads every
// port; otherwise switches that report no change are trusted. A standby ignores it.
func (m *Manager) Sweep(thorough bool) {
	if m.state != mad.SMMaster && m.state != mad.SMDiscovering {
		return
	}
	m.due, m.thorough = true, m.thorough || thorough
	if m.sweep == nil {
		m.clock.After(&m.timer, 0)
	}
}

func (m *Manager) startSweep() {
	m.serial++
	m.sweep = &sweep{
		Manager: m, number: m.serial, thorough: m.thorough, rereadPorts: m.rereadPorts, stages: allStages(),
		began: m.clock.Now(), report: SweepReport{SMPs: -m.sent}, outdated: map[*subnet.Port]bool{},
	}
	m.due, m.thorough, m.rereadPorts = false, false, false
	m.sweep.advance()
}

// advance runs the next stage. A stage that waits for something other than its batch
// calls hold, and one that ends the sweep early clears stages.
func (s *sweep) advance() {
	if s.sweep != s {
		return
	}
	if len(s.stages) == 0 {
		s.finish()
		return
	}
	next, b := s.stages[0], s.newBatch()
	if s.stages = s.stages[1:]; next.name != s.stage {
		s.stage = next.name
		s.notify(Advanced, next.name)
	}
	next.run(s, b)
	if s.sweep != s {
		return
	}
	b.run(func() {
		if s.failed = b.failures > 0; s.failed && !b.optional {
			s.problem(b.cause)
		}
		s.advance()
	})
}

// hold keeps a batch from ending until release is called.
func (b *batch) hold() (release func()) {
	b.flying++
	return func() {
		b.flying--
		b.pump()
	}
}

func (s *sweep) problem(cause string) {
	if s.report.Problem == "" {
		s.report.Problem = cause
	}
}

// finish reports on the sweep, and sets the time of the next.
func (s *sweep) finish() {
	m := s.Manager
	m.sweep = nil
	s.report.Took, s.report.SMPs = m.clock.Now()-s.began, s.report.SMPs+m.sent
	if s.report.Problem != m.last.Problem {
		delete(m.warned, m.last.Problem)
	}
	m.last = s.report
	m.commit()
	troubled := s.report.Problem != ""
	if troubled || s.recheck {
		m.retry = min(max(2*m.retry, firstRetry), lastRetry)
	} else {
		m.retry = 0
	}
	if m.state == mad.SMDiscovering {
		m.retry = min(m.retry, linkRetry)
	}
	m.undecided = s.recheck && m.retry < linkRetry
	switch {
	case m.due:
		m.clock.After(&m.timer, 0)
	case m.retry > 0:
		m.clock.After(&m.timer, m.retry)
	case m.policy.SweepEvery > 0:
		m.clock.After(&m.timer, m.policy.SweepEvery)
	}
	// What the first retry mends is not worth a warning.
	if troubled && m.retry > firstRetry {
		m.warn("%s", s.report.Problem)
	}
	if m.state == mad.SMMaster {
		m.sweeps++
	}
	if m.admin != nil && !m.unrouted {
		m.admin.Resume()
	}
	m.notify(Swept, "")
}
