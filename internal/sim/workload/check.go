package workload

import (
	"context"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/sim/collective"
)

// check runs the graph on a machine that takes no time, so that a mistake shows before a long simulation.
//
// Which message a receive from any rank or with any tag takes depends on time. The mistakes of a graph
// that has one are found when it really runs.
func (g *Graph) check(ctx context.Context) error {
	if g.hasWildcards {
		return g.failure()
	}
	m := new(instantMachine)
	e := g.Start(m, Settings{Rounds: 1, EagerLimit: MaxSize})
	for len(m.events) > 0 {
		events := m.events
		m.events = nil
		for _, f := range events {
			f()
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return e.Diagnose()
}

// An instantMachine does all in order, and in no time.
type instantMachine struct{ events []func() }

func (*instantMachine) Now() clock.Time { return 0 }

func (m *instantMachine) After(_ clock.Time, f func()) { m.events = append(m.events, f) }

func (m *instantMachine) Send(_ *Op, delivered func()) (collective.Hop, clock.Time) {
	m.After(0, delivered)
	return collective.Hop{}, 0
}

func (m *instantMachine) Collect(_ int, _ collective.Kind, _ int, done func(collective.Hop)) {
	m.After(0, func() { done(collective.Hop{}) })
}
