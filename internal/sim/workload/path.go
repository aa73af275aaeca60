package workload

import (
	"cmp"
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/sim/collective"
)

// An Activity is what time is spent on.
type Activity uint8

// The activities.
const (
	Computing Activity = iota
	// OnNetwork is a message or a collective that crosses the fabric.
	OnNetwork
	// InHost is one that does not, or a processor's overhead for a message.
	InHost
	activities
)

func (a Activity) String() string { return [...]string{"compute", "network", "host"}[a] }

func activityOn(hop collective.Hop) Activity {
	if hop == (collective.Hop{}) {
		return InHost
	}
	return OnNetwork
}

const (
	// longestSteps is how many steps a path keeps whole.
	longestSteps = 10
	// summarizeEvery is how many steps a chain grows by before its older ones are summed up and freed.
	summarizeEvery = 128
)

// A Path sums up a chain of steps, each of which began when the one before ended.
type Path struct {
	Steps int
	// Time adds up each activity, and Hops the time on the network by its way.
	Time [activities]clock.Time
	Hops map[collective.Hop]clock.Time
	// Longest are the few longest steps, in the order of time.
	Longest []Step
}

// A Step is a part of a path.
type Step struct {
	Op       ID
	Activity Activity
	// Hop is a message's way, or a collective's slowest.
	Hop        collective.Hop
	Start, End clock.Time
}

// A step is the end of a chain. Each event refers to the step that caused it, so the chain that ends
// with the last event is the critical path, and the collector frees all that lead nowhere.
type step struct {
	// Either before is set, or summary covers the whole chain with this step.
	before  *step
	summary *Path

	op       ID
	depth    uint32
	activity Activity
	hop      collective.Hop
	end      clock.Time
}

func (s *step) extend(op ID, activity Activity, hop collective.Hop, end clock.Time) *step {
	if end == s.end {
		return s
	}
	next := &step{before: s, op: op, depth: s.depth + 1, activity: activity, hop: hop, end: end}
	if next.depth%summarizeEvery == 0 {
		// Most chains share so old a step, so one summary serves them all.
		old := next
		for i := 0; i < summarizeEvery && old.summary == nil; i++ {
			old = old.before
		}
		if old.summary == nil {
			old.summary, old.before = old.summarize(), nil
		}
	}
	return next
}

func (s *step) summarize() *Path {
	var steps []Step
	for ; s.summary == nil; s = s.before {
		steps = append(steps, Step{s.op, s.activity, s.hop, s.before.end, s.end})
	}
	p := &Path{Steps: s.summary.Steps + len(steps), Time: s.summary.Time, Hops: make(map[collective.Hop]clock.Time)}
	maps.Copy(p.Hops, s.summary.Hops)
	for _, step := range steps {
		if p.Time[step.Activity] += step.End - step.Start; step.Activity == OnNetwork {
			p.Hops[step.Hop] += step.End - step.Start
		}
	}
	steps = append(steps, s.summary.Longest...)
	byStart := func(a, b Step) int { return cmp.Compare(a.Start, b.Start) }
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Or(cmp.Compare(b.End-b.Start, a.End-a.Start), byStart(a, b)) })
	p.Longest = slices.SortedFunc(slices.Values(steps[:min(len(steps), longestSteps)]), byStart)
	return p
}

// CriticalPath returns the chain that led to the latest operation to end, and when that was.
func (e *Execution) CriticalPath() (*Path, clock.Time) { return e.last.summarize(), e.last.end }
