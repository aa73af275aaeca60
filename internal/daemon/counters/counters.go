package counters

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/lookup"
)

// The routes for port counters. They reach the ports directly, and not by MAD.
var (
	GetCounters = api.View("counters", "Read the counters of each NODE[:PORT]", api.Gather, (*Service).getCounters)
	SetCounters = api.Action("counters/set", "Set port counters", api.Gather, (*Service).setCounters)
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

// Names returns the names of the counters, in their usual order.
func Names() []string {
	var names []string
	for _, c := range counters {
		names = append(names, c.String())
	}
	return names
}

// Describe returns the counters of some ports. It needs the fabric's lock.
func Describe(ports []*node.Port) []PortCounters {
	list := make([]PortCounters, len(ports))
	for i, p := range ports {
		list[i] = PortCounters{lookup.PortName(&p.Port), map[string]uint64{}}
		for _, c := range counters {
			list[i].Counters[c.String()] = agent.Counter(p, c)
		}
	}
	return list
}

func (svc *Service) getCounters(_ context.Context, req lookup.Selection) ([]PortCounters, error) {
	return fabric.Locked(svc.Fabric, func() ([]PortCounters, error) {
		ports, err := svc.Find.OwnPorts(req.At...)
		return Describe(ports), err
	})
}

// CounterValues are new values for some counters of the selected ports.
type CounterValues struct {
	lookup.Selection
	Values map[string]uint64 `json:"values"`
}

func (svc *Service) setCounters(_ context.Context, req CounterValues) ([]PortCounters, error) {
	names, values := Names(), map[int]uint64{}
	for _, name := range slices.Sorted(maps.Keys(req.Values)) {
		c := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
		if c < 0 {
			return nil, fmt.Errorf("there is no counter %q: want one of %s", name, strings.Join(names, ", "))
		}
		values[c] = req.Values[name]
	}
	return fabric.Locked(svc.Fabric, func() ([]PortCounters, error) {
		ports, err := svc.Find.OwnPorts(req.At...)
		for _, p := range ports {
			for c, value := range values {
				agent.SetCounter(p, counters[c], value)
			}
		}
		return Describe(ports), err
	})
}
