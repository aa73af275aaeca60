package softib

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/ops"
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

var harmNames = [...]string{Drop: "drop", Corrupt: "corrupt", CorruptInside: "corrupt-inside", Duplicate: "duplicate", Delay: "delay"}

// An Injection is a Fault that is in place.
type Injection struct {
	ops *ops.Fabric
	id  int

	mu sync.Mutex
	// hits is the last count that was read.
	hits int
}

// Inject puts a fault on the cables at some places.
func (f *Fabric) Inject(fault Fault, places ...string) (*Injection, error) {
	if int(fault.Harm) >= len(harmNames) {
		return nil, fmt.Errorf("there is no harm %d", fault.Harm)
	}
	op := ops.Fault{
		Action: harmNames[fault.Harm], Cables: ops.Cables{At: places}, Filter: fault.Filter, Rate: new(cmp.Or(fault.Chance, 1)),
		Skip: fault.Skip, Limit: fault.Limit, Delay: fault.Delay,
	}
	f.ops.Do(func() { op.Seed = f.ops.Rand.Uint64() })
	placed, err := ops.AddFault.Run(context.Background(), f.ops, op)
	if err != nil {
		return nil, err
	}
	return &Injection{ops: f.ops, id: placed.ID}, nil
}

// Hits returns the number of packets harmed so far.
func (in *Injection) Hits() int {
	placed, _ := ops.ListFaults.Run(context.Background(), in.ops, api.None{}) // only other parts can fail
	return in.count(placed)
}

// Remove ends the fault.
func (in *Injection) Remove() {
	removed, _ := ops.ClearFaults.Run(context.Background(), in.ops, ops.FaultIDs{IDs: []int{in.id}}) // fails if it is already gone
	in.count(removed)
}

func (in *Injection) count(faults []ops.FaultInfo) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, f := range faults {
		if f.ID == in.id {
			in.hits = max(in.hits, f.Hits)
		}
	}
	return in.hits
}

// Crash acts out a fatal error of a host's adapters: their queue pairs go to the error state, and
// their devices report verbs.EventDeviceFatal. They can then be used afresh.
func (f *Fabric) Crash(host string) error {
	_, err := ops.CrashDevice.Run(context.Background(), f.ops, ops.QPSelection{Node: host})
	return err
}
