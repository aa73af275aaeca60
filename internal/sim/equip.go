package sim

import (
	"context"
	"fmt"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/sim/scenario"
)

func (r *run) chooseMTU() error {
	r.mtu = wire.MTU4096
	for _, p := range r.ports {
		r.mtu = min(r.mtu, p.NeighborMTU)
	}
	want := int(r.scenario.MTU)
	if want > r.mtu.Bytes() {
		return r.scenario.Blame(fmt.Errorf("the MTU is %d, but a link of this fabric carries only %d", want, r.mtu.Bytes()), "mtu")
	}
	for want != 0 && r.mtu.Bytes() > want {
		r.mtu--
	}
	return nil
}

// exponentOf returns the least code whose time, 4.096 µs × 2^code, is at least d.
func exponentOf(d time.Duration) (code uint8) {
	for clock.Exponential(code) < clock.FromDuration(d) {
		code++
	}
	return code
}

// equip gives the nodes the scenario's settings.
func (r *run) equip() error {
	s := r.scenario
	for _, p := range r.ports {
		if p.Node.IsSwitch() && s.Switch.Lifetime != 0 {
			p.HOQLife = exponentOf(s.Switch.Lifetime)
		}
		if p.Node.IsSwitch() && s.Congestion.On {
			p.SetMarking(markingOf(s.Congestion, p))
		}
	}
	table := controlTableOf(s.Congestion)
	for i := range r.Nodes {
		a := r.Adapter(i)
		if a != nil && s.Congestion.On {
			a.SetCongestion(r.reactionOf(a, table))
		}
		if a != nil && s.Host.Bus != 0 {
			bus := link.NewBus(s.Host.Bus*8/1000, s.Host.SharedBus)
			for _, p := range a.Ports[1:] {
				p.SetBus(bus)
			}
		}
	}
	for _, m := range r.Masters() {
		if routes := m.Routes(); routes != nil {
			for _, warning := range routes.Warnings {
				r.warn(warning)
			}
		}
	}
	return nil
}

// wantsTrains reports whether the run trades exactness for speed. Unless the scenario says, only long jobs do.
func (r *run) wantsTrains() bool {
	const longRun = 5e6 // packets
	if r.scenario.Trains != nil {
		return *r.scenario.Trains
	}
	packets := 0.0
	for _, t := range r.traffic {
		if t.job == nil {
			return false
		}
		packets += t.planned
	}
	if duration := clock.FromDuration(r.scenario.Duration); duration != 0 {
		capacity := 0.0
		for _, h := range working(r.hosts.all) {
			capacity += float64(duration) / float64(h.port.Span(r.mtu.Bytes()))
		}
		packets = min(packets, capacity)
	}
	return packets >= longRun
}

func (r *run) scheduleFault(f *scenario.Fault) error {
	if err := r.ops.Check(context.Background(), f.Operations()...); err != nil {
		return err
	}
	r.plan(r.origin+clock.FromDuration(f.At), func() { r.fail(r.ops.MakeLocked(f.Operations()...)) })
	return nil
}
