package netqp

import (
	"slices"
	"sync"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/topology"
)

func liveFabric(t *testing.T) *fabric.Fabric {
	f := fabric.New(topology.Default(), fabric.Options{})
	t.Cleanup(f.Close)
	return f
}

func TestPacketsOfManyThreadsCrossBetweenStacksInOrder(t *testing.T) {
	const threads, each = 4, 250
	var tasks deferred.Queue
	f := liveFabric(t)
	stacks := [2]*Stack{NewStack(f, &tasks), NewStack(f, &tasks)}
	var all sync.WaitGroup
	var sent, got [2][]*Packet
	for from, stack := range stacks {
		var waiting share
		receive := func(p *Packet) {
			got[from] = append(got[from], p)
			all.Done()
		}
		cross := func(p *Packet) { stacks[1-from].offer(&waiting, job{receive, p}) }
		all.Add(threads * each)
		for range threads {
			all.Go(func() {
				for range each {
					stack.Do(func() {
						p := new(Packet)
						sent[from] = append(sent[from], p)
						stack.Send(cross, p)
					})
				}
			})
		}
	}
	all.Wait()
	for from := range stacks {
		if !slices.Equal(sent[from], got[from]) {
			t.Errorf("the packets of stack %d arrived in another order", from)
		}
	}
}

func TestAStacksTimerFiresWithoutTheFabricsLock(t *testing.T) {
	f := liveFabric(t)
	stack, fired := NewStack(f, new(deferred.Queue)), make(chan clock.Time)
	var due clock.Time
	late, soon := clock.Timer{Fire: func() { t.Error("a timer fired a day early") }}, clock.Timer{Fire: func() {
		stack.InFabric(func() { fired <- f.Clock.Now() })
	}}
	stack.Do(func() { stack.Clock.After(&late, 24*3600*clock.Second) })
	stack.Do(func() {
		due = stack.Clock.Now() + clock.Millisecond
		stack.Clock.At(&soon, due)
	})
	if at := <-fired; at < due {
		t.Errorf("a timer for %v fired at %v", due, at)
	}
}

func TestLimitOfPacketsThatWaitForAHost(t *testing.T) {
	most := limitstest.Most("Received packets that wait for an interface's host", "4,096")
	var tasks deferred.Queue
	var flood, other share
	stack, count := NewStack(liveFabric(t), &tasks), 0
	j := job{do: func(*Packet) { count++ }}
	tasks.Hold()
	for range 2 * most {
		stack.offer(&flood, j)
	}
	stack.offer(&other, j)
	tasks.Release()
	tasks.Hold()
	stack.offer(&flood, j)
	if tasks.Release(); count != most+2 {
		t.Errorf("%d packets arrived, want one full share and two more", count)
	}
}
