package softib

import (
	"context"
	"fmt"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
)

// ports returns the ports at some places, each of which has a cable. It needs the lock.
func (f *Fabric) ports(places ...string) ([]*node.Port, error) {
	if _, err := f.ops.Find.Cables(places); err != nil {
		return nil, err
	}
	return f.ops.Find.Ports(places...)
}

// LinkDown pulls the cables at some places. It returns when the subnet manager has routed around them.
func (f *Fabric) LinkDown(ctx context.Context, places ...string) error {
	return f.ops.Apply(ctx, ops.Pull{Cables: ops.Cables{At: places}})
}

// LinkUp puts cables back. It returns when the subnet manager has made their links active.
func (f *Fabric) LinkUp(ctx context.Context, places ...string) error {
	return f.ops.Apply(ctx, ops.Plug{Cables: ops.Cables{At: places}})
}

// A Degradation is the state of a poor cable. The zero value is a sound one.
type Degradation struct {
	// Limit is the most that the link can train to. A zero width or speed is no limit.
	Limit topology.Rate
	// BitErrorRate is the chance that any one bit is flipped.
	BitErrorRate float64
}

// Degrade sets the state of the cables at some places, and returns as LinkUp does.
func (f *Fabric) Degrade(ctx context.Context, d Degradation, places ...string) error {
	return f.ops.Apply(ctx, ops.Repair{Cables: ops.Cables{At: places}}, ops.Degrade(d.Limit, d.BitErrorRate, places...))
}

// PowerOff takes switches or hosts out of the fabric, with all their links, and returns as LinkDown does.
func (f *Fabric) PowerOff(ctx context.Context, nodes ...string) error {
	return f.ops.Apply(ctx, ops.Power{Nodes: nodes})
}

// PowerOn undoes PowerOff, and returns as LinkUp does.
func (f *Fabric) PowerOn(ctx context.Context, nodes ...string) error {
	return f.ops.Apply(ctx, ops.Power{Nodes: nodes, On: true})
}

// Counters returns the sums of the counters of the ports at a place, by the names that perfquery
// prints, such as "PortXmitData" (in units of 4 bytes) and "PortRcvErrors". They never saturate.
func (f *Fabric) Counters(place string) (map[string]uint64, error) {
	f.ops.Enter()
	defer f.ops.Leave()
	ports, err := f.ports(place)
	if err != nil {
		return nil, err
	}
	sums := map[string]uint64{}
	for _, p := range ports {
		for counter, n := range p.Counters {
			sums[link.Counter(counter).String()] += n
		}
	}
	return sums, nil
}

// Why returns the latest drops and failures, oldest first, each as a line with its place and its cause.
func (f *Fabric) Why() (lines []string) {
	f.ops.Do(func() {
		for _, e := range f.ops.Why.Events() {
			if line := e.String(); e.Count > 1 {
				lines = append(lines, fmt.Sprintf("%s (%d times)", line, e.Count))
			} else {
				lines = append(lines, line)
			}
		}
	})
	return lines
}
