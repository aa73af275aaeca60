package netqp

import (
	"slices"
	"sync"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/topology"
)

func liveFabric(t *testing.T) *fabric.Fabric {
	f := fabric.New(topology.Default(), fabric.Options{})
	t.Cleanup(f.Close)
	return f
}

func TestPacketsOfManyThreadsCrossBetweenMachinesInOrder(t *testing.T) {
	const threads, each = 4, 250
	var tasks deferred.Queue
	f := liveFabric(t)
	machines := [2]*Machine{NewMachine(f, &tasks), NewMachine(f, &tasks)}
	var all sync.WaitGroup
	var sent, got [2][]*Packet
	for from, m := range machines {
		var waiting share
		receive := func(p *Packet) {
			got[from] = append(got[from], p)
			all.Done()
		}
		cross := func(p *Packet) { machines[1-from].offer(&waiting, job{receive, p}) }
		all.Add(threads * each)
		for range threads {
			all.Go(func() {
				for range each {
					m.Do(func() {
						p := new(Packet)
						sent[from] = append(sent[from], p)
						m.Send(cross, p)
					})
				}
			})
		}
	}
	all.Wait()
	for from := range machines {
		if !slices.Equal(sent[from], got[from]) {
			t.Errorf("the packets of machine %d arrived in another order", from)
		}
	}
}

func TestAMachinesTimerFiresWithoutTheFabricsLock(t *testing.T) {
	f := liveFabric(t)
	m, fired := NewMachine(f, new(deferred.Queue)), make(chan clock.Time)
	var due clock.Time
	late, soon := clock.Timer{Fire: func() { t.Error("a timer fired a day early") }}, clock.Timer{Fire: func() {
		m.InFabric(func() { fired <- f.Clock.Now() })
	}}
	m.Do(func() { m.Clock.After(&late, 24*3600*clock.Second) })
	m.Do(func() {
		due = m.Clock.Now() + clock.Millisecond
		m.Clock.At(&soon, due)
	})
	if at := <-fired; at < due {
		t.Errorf("a timer for %v fired at %v", due, at)
	}
}

func TestAFloodFillsOnlyItsOwnShare(t *testing.T) {
	var tasks deferred.Queue
	var flood, other share
	m, count := NewMachine(liveFabric(t), &tasks), 0
	j := job{do: func(*Packet) { count++ }}
	tasks.Hold()
	for range 2 * maxShare {
		m.offer(&flood, j)
	}
	m.offer(&other, j)
	tasks.Release()
	tasks.Hold()
	m.offer(&flood, j)
	if tasks.Release(); count != maxShare+2 {
		t.Errorf("%d packets arrived, want one full share and two more", count)
	}
}
