package softib

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// A Harm is what a fault does to a packet.
type Harm uint8

// The harms.
const (
	// Drop makes the packet vanish.
	Drop = Harm(link.Lose)
	// Corrupt flips a bit on the cable, which the next port catches.
	Corrupt = Harm(link.Corrupt)
	// CorruptInside flips a bit inside the sender, which only the packet's destination catches.
	CorruptInside = Harm(link.CorruptInside)
	// Duplicate sends the packet twice.
	Duplicate = Harm(link.Duplicate)
	// Delay holds the packet back for Fault.Delay, while later ones pass it.
	Delay = Harm(link.Delay)
)

// A Fault harms some of the packets on some cables, in both directions. The zero Fault drops them all.
type Fault struct {
	Harm Harm
	// Filter chooses packets, in the language of "softib fault": "op=ack, from=node2". Empty means all.
	Filter string
	// Chance is the share of the chosen packets that are harmed. 0 means all.
	Chance float64
	// Skip spares so many chosen packets first. Limit, unless 0, ends the harm after so many hits.
	Skip, Limit int
	Delay       time.Duration
}

// An Injection is a Fault that is in place.
type Injection struct {
	fabric  *Fabric
	fault   link.Fault
	senders []*link.Port
}

// Inject puts a fault on the cables at some places.
func (f *Fabric) Inject(fault Fault, places ...string) (*Injection, error) {
	switch {
	case fault.Harm > Delay:
		return nil, fmt.Errorf("there is no harm %d", fault.Harm)
	case !(fault.Chance >= 0 && fault.Chance <= 1):
		return nil, fmt.Errorf("a chance is from 0 to 1, not %g", fault.Chance)
	case fault.Skip < 0 || fault.Limit < 0:
		return nil, errors.New("a number of packets cannot be negative")
	case fault.Harm == Delay && fault.Delay <= 0:
		return nil, errors.New("the harm Delay needs a Delay above 0")
	}
	f.cluster.Enter()
	defer f.cluster.Leave()
	ports, err := f.ports(places...)
	if err != nil {
		return nil, err
	}
	filter, err := match.Parse(fault.Filter, f.ownsLID)
	if err != nil {
		return nil, err
	}
	in := &Injection{fabric: f, fault: link.Fault{
		Action: link.Action(fault.Harm), Match: filter, Chance: fault.Chance, Skip: fault.Skip, Limit: fault.Limit,
		Delay: clock.FromDuration(fault.Delay), Seed: f.cluster.Rand.Uint64(),
	}}
	for _, p := range ports {
		if !slices.Contains(in.senders, &p.Port) {
			in.senders = append(in.senders, &p.Port, p.Peer())
		}
	}
	for _, p := range in.senders {
		p.AddFault(&in.fault)
	}
	return in, nil
}

// Hits returns the number of packets harmed so far.
func (in *Injection) Hits() (n int) {
	in.fabric.cluster.Do(func() { n = in.fault.Hits })
	return n
}

// Remove ends the fault.
func (in *Injection) Remove() {
	in.fabric.cluster.Do(func() {
		for _, p := range in.senders {
			p.RemoveFault(&in.fault)
		}
	})
}

// Crash acts out a fatal error of a host's adapters: their queue pairs go to the error state, and
// their devices report verbs.EventDeviceFatal. They can then be used afresh.
func (f *Fabric) Crash(host string) error {
	f.cluster.Enter()
	defer f.cluster.Leave()
	h, known := f.cluster.Directory.Lookup(host)
	if !known {
		return fmt.Errorf("the fabric has no host %q", host)
	}
	for _, i := range h.Adapters {
		f.cluster.Adapter(i).Crash()
	}
	return nil
}

// ownsLID is a match.Resolver.
func (f *Fabric) ownsLID(name string) (func(wire.LID) bool, error) {
	nodes, err := f.cluster.Index.Nodes(name)
	return func(lid wire.LID) bool {
		return slices.ContainsFunc(nodes, func(i int) bool {
			return slices.ContainsFunc(f.cluster.Nodes[i].Common().Ports, func(p *node.Port) bool { return p != nil && p.EndPort().HasLID(lid) })
		})
	}, err
}
