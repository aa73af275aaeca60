package softib

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/topology"
)

// ports returns the ports at some places, each of which has a cable. It needs the lock.
func (f *Fabric) ports(places ...string) (ports []*node.Port, err error) {
	if len(places) == 0 {
		return nil, errors.New("name a node, or a port as NODE:PORT")
	}
	for _, place := range places {
		ends, err := f.cluster.Index.Ports(place)
		if err != nil {
			return nil, err
		}
		for _, e := range ends {
			p := f.cluster.Port(e)
			if p == nil || p.Cable() == nil {
				return nil, fmt.Errorf("%s has no cable", place)
			}
			if !slices.Contains(ports, p) {
				ports = append(ports, p)
			}
		}
	}
	return ports, nil
}

// change changes the ports at some places at one instant, and waits for the subnet manager.
func (f *Fabric) change(ctx context.Context, places []string, change func(*node.Port)) (err error) {
	f.cluster.Do(func() {
		var ports []*node.Port
		ports, err = f.ports(places...)
		for _, p := range ports {
			change(p)
		}
	})
	if err != nil {
		return err
	}
	return f.cluster.Settle(ctx)
}

// LinkDown pulls the cables at some places. It returns when the subnet manager has routed around them.
func (f *Fabric) LinkDown(ctx context.Context, places ...string) error {
	return f.change(ctx, places, func(p *node.Port) { p.Cable().SetCut(true) })
}

// LinkUp puts cables back. It returns when the subnet manager has made their links active.
func (f *Fabric) LinkUp(ctx context.Context, places ...string) error {
	return f.change(ctx, places, func(p *node.Port) { p.Cable().SetCut(false) })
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
	if !(d.BitErrorRate >= 0 && d.BitErrorRate <= 1) {
		return fmt.Errorf("a bit error rate is from 0 to 1, not %g", d.BitErrorRate)
	}
	return f.change(ctx, places, func(p *node.Port) {
		p.Cable().SetLimit(d.Limit)
		p.Cable().SetBitErrorRate(d.BitErrorRate)
	})
}

// Counters returns the sums of the counters of the ports at a place, by the names that perfquery
// prints, such as "PortXmitData" (in units of 4 bytes) and "PortRcvErrors". They never saturate.
func (f *Fabric) Counters(place string) (map[string]uint64, error) {
	f.cluster.Enter()
	defer f.cluster.Leave()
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
	f.cluster.Do(func() {
		for _, e := range f.cluster.Why.Events() {
			if line := e.String(); e.Count > 1 {
				lines = append(lines, fmt.Sprintf("%s (%d times)", line, e.Count))
			} else {
				lines = append(lines, line)
			}
		}
	})
	return lines
}
