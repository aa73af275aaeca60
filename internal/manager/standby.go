package manager

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/subnet"
)

const (
	pollEvery = 400 * clock.Millisecond
	// pollMisses is how many polls in a row must show no live master before an election.
	pollMisses = 2
	// patience is how many polls a manager that is not the master yet may take to become it.
	patience = 25
	// trustedPolls is how long a standby's own groups outlast a master that sends it no state.
	trustedPolls = 2
)

// standby is a standby's watch on the master.
type standby struct {
	master          *subnet.Port
	timer, ackTimer clock.Timer
	misses, waited  int
	// key is what the master must show with its state. keyGiven is set once a poll has been answered.
	key      uint64
	keyGiven bool
	// withoutState counts the polls that found a master whose state this manager lacks.
	withoutState int
	// lost is the last manager that was waited for in vain, and that is not waited for again.
	lost wire.GUID
}

// standBy watches the manager at a port.
func (m *Manager) standBy(master *subnet.Port) {
	m.standby.master, m.standby.misses, m.standby.waited, m.standby.withoutState = master, 0, 0, 0
	m.standby.key, m.standby.keyGiven = m.opts.Random(), false
	m.become(mad.SMStandby)
	m.clock.After(&m.standby.timer, 0)
}

func (m *Manager) poll() {
	w, b := &m.standby, m.newBatch()
	var answer *mad.SMInfo
	m.askSMInfo(b, w.master, w.key, func(info *mad.SMInfo) { answer, w.keyGiven = info, true })
	b.run(func() {
		switch {
		case answer == nil || answer.GUID != w.master.GUID:
			w.misses++
		case answer.State == mad.SMMaster:
			w.misses, w.waited = 0, 0
			m.expireState(answer)
		case answer.State == mad.SMDiscovering:
			w.waited++
		default:
			// It has handed over to a third, or is itself waiting.
			w.misses++
			w.waited++
		}
		if w.waited >= patience {
			w.lost = w.master.GUID
		}
		if w.misses >= pollMisses || w.waited >= patience {
			m.become(mad.SMDiscovering)
		} else {
			m.clock.After(&w.timer, pollEvery)
		}
	})
}

// expireState forgets what clients had asked for, under a master that keeps that to itself.
// Groups that have since ended would otherwise come back, and take the LIDs of those that
// have not. What was inherited from a master that is to hand over stays.
func (m *Manager) expireState(master *mad.SMInfo) {
	if m.replica.complete || compareRank(m.info(), master) > 0 {
		return
	}
	if m.standby.withoutState++; m.standby.withoutState > trustedPolls {
		m.store.Clear(state.Groups, state.Members, state.Services, state.Subscriptions)
		m.commit()
	}
}
