package ops

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ops/description"
)

// instruments are the faults and mirrors of the description, as they are in this part. All in this file needs the fabric's lock.
type instruments struct {
	faults  []*placedFault
	mirrors []*placedMirror
}

type placedFault struct {
	link.Fault
	described description.Fault
	senders   []*link.Port
}

// followFaults keeps the count of each fault that stays. After recabling, it moves faults to the new cables of their ports.
func (f *Fabric) followFaults(d *description.Description, recabled bool) (err error) {
	old := map[int]*placedFault{}
	for _, p := range f.instruments.faults {
		old[p.described.ID] = p
	}
	var placed, fresh []*placedFault
	for _, want := range d.Run.Faults {
		p := old[want.ID]
		if p == nil || !sameFault(p.described, want) {
			filter, failure := f.Find.Filter(want.Filter)
			p = &placedFault{Fault: link.Fault{
				Action: faultActions[want.Action], Match: filter, Chance: want.Rate,
				Skip: want.Skip, Limit: want.Limit, Delay: clock.FromDuration(want.Delay), Seed: want.Seed,
			}}
			if err = errors.Join(err, failure); failure != nil {
				p.Match = func(*wire.Header, []byte) bool { return false } // the filter names a host that is gone
			}
		}
		if p.described = want; p != old[want.ID] || recabled {
			fresh = append(fresh, p)
		} else {
			delete(old, want.ID)
		}
		placed = append(placed, p)
	}
	for _, p := range old {
		for _, sender := range p.senders {
			sender.RemoveFault(&p.Fault)
		}
	}
	for _, p := range fresh {
		p.senders = f.faultSenders(p.described)
		for _, sender := range p.senders {
			sender.AddFault(&p.Fault)
		}
	}
	f.instruments.faults = placed
	return err
}

// sameFault ignores the places, which get fewer as hosts are removed.
func sameFault(a, b description.Fault) bool {
	a.At, b.At = nil, nil
	return reflect.DeepEqual(a, b)
}

// faultSenders returns the ports that send, to or from this part's nodes, the packets that a fault is aimed at.
func (f *Fabric) faultSenders(fault description.Fault) (senders []*link.Port) {
	seen := map[*link.Port]bool{}
	add := func(p *link.Port) {
		if !seen[p] {
			senders, seen[p] = append(senders, p), true
		}
	}
	for _, place := range fault.At {
		ports, _ := f.Find.Ports(place) // none, if it has lost its cable
		for _, p := range ports {
			if p.Cable() == nil || !f.Place.IsHere(p.Node) {
				continue
			}
			if fault.Direction != "in" {
				add(&p.Port)
			}
			if fault.Direction != "out" {
				add(p.Peer())
			}
		}
	}
	return senders
}

type placedMirror struct {
	switches.Mirror
	described description.Mirror
	// running is false if the switch is in another part.
	running bool
}

func (f *Fabric) followMirrors(d *description.Description) (err error) {
	state := &f.instruments
	state.mirrors = slices.DeleteFunc(state.mirrors, func(p *placedMirror) bool {
		gone := !slices.Contains(d.Run.Mirrors, p.described)
		if gone && p.running {
			p.Stop()
		}
		return gone
	})
	for _, want := range d.Run.Mirrors {
		if !slices.ContainsFunc(state.mirrors, func(p *placedMirror) bool { return p.described == want }) {
			p := &placedMirror{described: want}
			state.mirrors, err = append(state.mirrors, p), errors.Join(err, f.startMirror(p))
		}
	}
	return err
}

func (f *Fabric) startMirror(p *placedMirror) error {
	m := p.described
	from, errFrom := f.Find.Port(m.From)
	to, errTo := f.Find.Port(m.To)
	analyser, errAnalyser := f.Find.Port(m.Analyser)
	filter, errFilter := f.Find.Filter(m.Filter)
	if err := cmp.Or(errFrom, errTo, errAnalyser, errFilter); err != nil || !f.Place.IsHere(from.Node) {
		return err
	}
	keep := match.OnBytes(filter)
	p.From, p.To, p.running = from, to, true
	p.Keep = func(d link.Direction, packet []byte) bool {
		return (m.Direction == "both" || (m.Direction == "in") == (d == link.Inbound)) && (keep == nil || keep(packet))
	}
	p.Start(analyser.Node.Self.(*adapter.Adapter))
	return nil
}
