package netqptest

import (
	"context"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/ulp/netqp"
)

// NewStack returns a stack that handles what the engine gives it while f runs, on the same goroutine.
func NewStack(f *fabric.Fabric) *netqp.Stack {
	t := new(tasks)
	f.Go(func() {
		f.Enter()
		defer f.Leave()
		for len(t.due) > 0 || f.Wait(context.Background(), &t.scheduled, clock.Never) == nil {
			next := t.due[0]
			t.due = t.due[1:]
			f.Leave()
			next.Run()
			f.Enter()
		}
	})
	return netqp.NewStack(f, t)
}

// tasks belong to the fabric's lock.
type tasks struct {
	due       []*deferred.Task
	scheduled fabric.Signal
}

func (*tasks) Hold()    {}
func (*tasks) Release() {}

func (t *tasks) Schedule(task *deferred.Task) {
	t.due = append(t.due, task)
	t.scheduled.Wake()
}
