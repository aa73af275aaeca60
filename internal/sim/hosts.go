package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/sim/collective"
	"github.com/softib/softib/topology"
)

// A host is one cabled port of a machine's adapter, with a processor of its own.
type host struct {
	// Port is the port as collectives know it. Its ID is the host's place in hostSet.all.
	collective.Port
	// down says that the scenario took it down before the traffic, which then leaves it out.
	down bool

	run    *run
	at     topology.Endpoint
	port   *node.Port
	subnet int
	// gateways has the router port that it last sent to in each other subnet's direction.
	gateways map[int]*node.Port

	pd  *adapter.PD
	cq  *adapter.CQ
	key uint32
	// connections are those that it sends on.
	connections map[route]*connection

	cpuFree, cpuBusy clock.Time
}

// A hostSet holds every host, in the order of the fabric file.
type hostSet struct {
	all    []*host
	byGUID map[topology.GUID]*host
	// edges has each end port's switch, in its manager's graph.
	edges map[wire.GUID]int
	// usual are those of the subnet that has the most, and of those that routers join to it.
	usual []*host
	names map[string][]*host
}

func (r *run) findHosts() error {
	set := &r.hosts
	set.byGUID, set.names = make(map[topology.GUID]*host), make(map[string][]*host)
	for i, subnet := range r.Topology.Subnets() {
		first := len(set.all)
		for _, e := range subnet.EndPorts {
			if n := &r.Topology.Nodes[e.Node]; n.Host != "" {
				h := &host{run: r, at: e, port: r.Port(e), subnet: i}
				h.ID, h.Rail = len(set.all), fmt.Sprint(n.Device, ":", e.Port)
				h.down = r.scenario.Down != nil && h.port.State != link.Active
				set.all, set.byGUID[n.PortGUID(e.Port)] = append(set.all, h), h
			}
		}
		if len(set.all)-first > len(set.usual) {
			set.usual = slices.Clone(set.all[first:])
		}
	}
	set.edges = make(map[wire.GUID]int)
	for _, m := range r.Masters() {
		if m.Routes() == nil {
			continue
		}
		for _, end := range m.Routes().Graph().Ends {
			set.edges[end.GUID] = end.At.Switch
		}
	}
	set.noteGateways()
	if len(set.usual) > 0 {
		first := set.usual[0]
		set.usual = slices.DeleteFunc(slices.Clone(set.all), func(h *host) bool { return first.nextPort(h) == nil })
	}
	if len(set.usual) < 2 {
		return errors.New("the fabric needs two hosts that are cabled together")
	}
	return nil
}

// working returns the hosts that are not down.
func working(hosts []*host) []*host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return h.down })
}

// selectHosts resolves names, ranges and GUIDs, in the order given and each host once.
func (r *run) selectHosts(names []string) (hosts []*host, _ error) {
	seen := make(map[*host]bool)
	for _, name := range names {
		found, err := r.hostsNamed(name)
		if err != nil {
			return nil, err
		}
		for _, h := range found {
			if !seen[h] {
				seen[h], hosts = true, append(hosts, h)
			}
		}
	}
	return hosts, nil
}

func (r *run) hostsNamed(name string) ([]*host, error) {
	if found := r.hosts.names[name]; found != nil {
		return found, nil
	}
	set, err := r.Index.Select([]string{name})
	if err != nil {
		return nil, err
	}
	var found []*host
	if len(set.GUIDs) == 1 && set.Ranges == nil && set.Kinds == nil {
		for guid := range set.GUIDs {
			found = []*host{r.hosts.byGUID[guid]}
		}
	} else {
		found = slices.Clone(r.hosts.all)
	}
	found = slices.DeleteFunc(found, func(h *host) bool {
		return h == nil || !set.Has(h.port.GUID(0), topology.Adapter, false)
	})
	if len(found) == 0 {
		return nil, fmt.Errorf("%q is not a host with a cable", name)
	}
	r.hosts.names[name] = found
	return found, nil
}

// machine returns the name of the machine that the host is part of.
func (h *host) machine() string { return h.port.Node.Info.Host }

func (h *host) String() string { return h.run.Topology.PortName(h.at) }

// open readies the adapter. Its one region stands for memory whose content does not matter.
func (h *host) open() error {
	if h.pd != nil {
		return nil
	}
	a := h.run.Adapter(h.at.Node)
	pd, err := a.AllocPD()
	if err != nil {
		return err
	}
	region, err := pd.Register(adapter.Memory{Len: adapter.MaxMessage, Access: adapter.LocalWrite})
	if err != nil {
		return err
	}
	h.pd, h.key, h.connections = pd, region.Key(), make(map[route]*connection)
	h.cq, err = a.CreateCQ(h.run)
	return err
}

// compute takes the processor for one message, and returns when it is done.
func (h *host) compute() clock.Time {
	overhead := clock.FromDuration(h.run.scenario.Host.Overhead)
	h.cpuFree = max(h.cpuFree, h.run.Clock.Now()) + overhead
	h.cpuBusy += overhead
	return h.cpuFree
}

// noteGateways gives each host a router towards each subnet now, so that it has one to send to
// even if a fault takes them all before its first message.
func (s *hostSet) noteGateways() {
	one := make(map[int]*host)
	for _, h := range s.all {
		one[h.subnet] = h
	}
	for _, h := range s.all {
		for _, to := range one {
			h.nextPort(to)
		}
	}
}

// nextPort returns the port of h's subnet that packets for another host are addressed to: the
// host's own, or a router's. It is nil if there has never been a way.
func (h *host) nextPort(to *host) *node.Port {
	if h.subnet == to.subnet {
		return to.port
	}
	if p := h.run.RouterTowards(h.subnet, to.port.GID(0)); p != nil {
		if h.gateways == nil {
			h.gateways = make(map[int]*node.Port)
		}
		h.gateways[to.subnet] = p
	}
	return h.gateways[to.subnet]
}

func (h *host) reaches(to *host) error {
	if h.nextPort(to) == nil || to.nextPort(h) == nil {
		return fmt.Errorf("%v and %v are in subnets that no router joins: name the ports of one", h, to)
	}
	return nil
}

// level returns the SL that the manager would put in a path record for its routes' sake.
func (h *host) level(to *host) wire.SL {
	for _, m := range h.run.Managers() {
		if m.Subnet != h.subnet || !m.Running() || m.Routes() == nil {
			continue
		}
		if routes, edges := m.Routes(), h.run.hosts.edges; routes.Lanes > 1 {
			if a, b := edges[h.port.GUID(0)], edges[h.nextPort(to).GUID(0)]; max(a, b) < len(routes.Ports) {
				return routes.SL(a, b)
			}
		}
	}
	return 0
}
