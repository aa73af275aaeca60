package daemon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// The routes for port counters. They reach the ports directly, and not by MAD.
var (
	GetCounters = view("counters", gather("counters", (*Instance).getCounters))
	SetCounters = action("counters/set", gather("counters/set", (*Instance).setCounters))
)

// PortCounters are one port's counters at their full width, named as perfquery names them.
type PortCounters struct {
	Port     string            `json:"port"`
	Counters map[string]uint64 `json:"counters"`
}

// counters are those that a port keeps.
var counters = func() (list []mad.Counter) {
	for c := range mad.MulticastRcvPackets + 1 {
		if c != mad.QP1Dropped {
			list = append(list, c)
		}
	}
	return list
}()

// CounterNames returns the names of the counters, in their usual order.
func CounterNames() []string {
	var names []string
	for _, c := range counters {
		names = append(names, c.String())
	}
	return names
}

func describeCounters(ports []*node.Port) []PortCounters {
	list := make([]PortCounters, len(ports))
	for i, p := range ports {
		list[i] = PortCounters{portName(&p.Port), map[string]uint64{}}
		for _, c := range counters {
			list[i].Counters[c.String()] = agent.Counter(p, c)
		}
	}
	return list
}

func (in *Instance) getCounters(_ context.Context, req Selection) ([]PortCounters, error) {
	return locked(in, func() ([]PortCounters, error) {
		ports, err := in.findOwnPorts(req.At...)
		return describeCounters(ports), err
	})
}

// CounterValues are new values for some counters of the selected ports.
type CounterValues struct {
	Selection
	Values map[string]uint64 `json:"values"`
}

func (in *Instance) setCounters(_ context.Context, req CounterValues) ([]PortCounters, error) {
	names, values := CounterNames(), map[int]uint64{}
	for _, name := range slices.Sorted(maps.Keys(req.Values)) {
		c := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
		if c < 0 {
			return nil, fmt.Errorf("there is no counter %q: want one of %s", name, strings.Join(names, ", "))
		}
		values[c] = req.Values[name]
	}
	return locked(in, func() ([]PortCounters, error) {
		ports, err := in.findOwnPorts(req.At...)
		for _, p := range ports {
			for c, value := range values {
				agent.SetCounter(p, counters[c], value)
			}
		}
		return describeCounters(ports), err
	})
}
