package workload

import "github.com/softib/softib/internal/sim/collective"

type meetingKey struct {
	group    int32
	sequence uint32
}

// A meeting is the ranks that have reached one collective.
type meeting struct {
	tasks []*task
	// input is the most that any of them puts in.
	input int64
}

// join adds a rank to its collective, which starts when all have come. A group runs one at a time.
func (e *Execution) join(t *task) {
	e.begin(t)
	key := meetingKey{t.Group, t.sequence}
	m := entry(e.meetings, key)
	m.tasks, m.input = append(m.tasks, t), max(m.input, t.Size)
	if first := m.tasks[0]; first.Collective != t.Collective {
		e.err = e.graph.blame(t.id, "meets %s: ranks must do a group's collectives in the same order", e.graph.cite(first.id))
		return
	}
	if len(m.tasks) < len(e.graph.Groups[t.Group].Ranks) {
		return
	}
	delete(e.meetings, key)
	group := &e.groups[t.Group]
	group.acquire(func() {
		cause := e.cause
		e.machine.Collect(int(t.Group), t.Collective, t.Collective.Size(int(m.input), len(m.tasks)), func(slowest collective.Hop) {
			e.resume(cause, t.id, activityOn(slowest), slowest, func() {
				for _, member := range m.tasks {
					e.end(member)
				}
				group.release()
			})
		})
	})
}
