package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/topology"
)

// The routes that add and remove hosts. Each returns when the manager has dealt with the change.
var (
	AddHost    = action("hosts/add", (*Instance).addHost)
	RemoveHost = action("hosts/remove", (*Instance).removeHost)
)

// A NewHost is a host with one adapter. At is SWITCH:PORT, or a switch for its first free port.
type NewHost struct {
	Name string `json:"name"`
	At   string `json:"at"`
}

var (
	addEverywhere    = everywhere("hosts/add", (*Instance).chooseSocket, (*Instance).plugHost)
	removeEverywhere = everywhere("hosts/remove", nil, (*Instance).unplugHost)
)

func (in *Instance) addHost(ctx context.Context, req NewHost) ([]LinkInfo, error) {
	if _, err := addEverywhere(in, ctx, req); err != nil {
		return nil, err
	}
	return listLinks(in, ctx, Selection{[]string{req.Name}})
}

// chooseSocket makes req name a free port of a switch.
func (in *Instance) chooseSocket(req *NewHost) (err error) {
	var p *node.Port
	nodes, notNode := in.findNodes(req.At)
	switch {
	case notNode != nil:
		p, err = in.findFreePort(req.At)
	case !nodes[0].IsSwitch():
		return fmt.Errorf("%s is not a switch", req.At)
	default:
		i := slices.IndexFunc(nodes[0].Ports[1:], func(p *node.Port) bool { return p.Cable() == nil })
		if i < 0 {
			return fmt.Errorf("%s has no free port; pull a cable, and name its port", req.At)
		}
		p = nodes[0].Ports[1+i]
	}
	if err != nil {
		return err
	} else if !p.Node.IsSwitch() || p.Number == 0 {
		return fmt.Errorf("%s is not a switch, or an outer port of one", req.At)
	}
	req.At = portName(&p.Port)
	return in.checkPresent(p.Node)
}

func (in *Instance) plugHost(req NewHost) error {
	at, err := in.findPort(req.At)
	if err != nil {
		return err
	}
	pulled := at.Cable()
	if err := in.placeHost(req.Name, at.Node, func() error { return in.Cluster.PlugHost(req.Name, at) }); err != nil {
		return err
	}
	if n := in.addedAdapter(req.Name); in.mesh != nil {
		in.uncut(pulled)
		n.SetPower(in.isHere(n))
	}
	return nil
}

func (in *Instance) removeHost(ctx context.Context, req HostName) (None, error) {
	if req.Host == "" {
		return None{}, errors.New("name a host")
	}
	h, err := in.findHost(req.Host)
	switch {
	case err != nil:
		return None{}, err
	case in.Isolate && h.Adapters[0] < len(in.Topology.Nodes):
		return None{}, fmt.Errorf(`under --isolate the hosts of the fabric file keep their networks; use "softib node down %s"`, h.Name)
	case len(in.hosts()) == 1:
		return None{}, fmt.Errorf("%s is the only host", h.Name)
	}
	// The part that orders the change does not know the managers of the others.
	managers, _ := gatherManagers(in, ctx, None{})
	for _, m := range managers {
		if at, err := in.findHost(m.GUID.String()); err == nil && at.Name == h.Name && m.State != "stopped" {
			return None{}, fmt.Errorf(`a subnet manager runs on %s; end it first, with "softib sm stop %s"`, h.Name, m.At)
		}
	}
	return removeEverywhere(in, ctx, HostName{h.Name})
}

func (in *Instance) unplugHost(req HostName) error {
	h, err := in.findHost(req.Host)
	if err != nil {
		return err
	}
	var cables []*link.Cable
	for _, i := range h.Adapters {
		for _, p := range cabledPorts(in.node(i)) {
			cables = append(cables, p.Cable())
		}
	}
	if err := in.Cluster.UnplugHost(h); err != nil {
		return err
	}
	e := editService.of(in)
	e.partitions = true
	for _, i := range h.Adapters {
		e.removed[in.node(i)] = true
	}
	in.uncut(cables...)
	return nil
}

// The functions below are called with the fabric locked.

func (in *Instance) wasRemoved(n *node.Base) bool { return editService.of(in).removed[n] }

// addedAdapters returns those of the present hosts and guests that the fabric file does not number.
func (in *Instance) addedAdapters() (list []*node.Base) {
	for _, h := range slices.Backward(in.Fabric.Hosts()) {
		if h.Adapters[0] < len(in.Topology.Nodes) {
			break
		}
		list = append(list, in.node(h.Adapters[0]))
	}
	slices.Reverse(list)
	return list
}

// addedAdapter finds one of addedAdapters by its name, its host's or its GUID. It may return nil.
func (in *Instance) addedAdapter(name string) *node.Base {
	for _, n := range in.addedAdapters() {
		if name == n.Info.Name || name == n.Info.Host || name == n.Info.GUID.String() {
			return n
		}
	}
	return nil
}

// addedPeer returns the added host's adapter that p is cabled to, or nil.
func (in *Instance) addedPeer(p *node.Port) *node.Base {
	for _, n := range in.Fabric.Added() {
		if n.Common().Ports[1].Peer() == &p.Port {
			return n.Common()
		}
	}
	return nil
}

// withAdded puts GUIDs in place of the names of added hosts and guests, which the index lacks.
func (in *Instance) withAdded(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if n := in.addedAdapter(name); n != nil {
			names[i] = n.Info.GUID.String()
		}
	}
	return names
}

// physicalNodes returns the nodes that are there now, without virtual functions.
func (in *Instance) physicalNodes() []*node.Base {
	list := make([]*node.Base, 0, len(in.Topology.Nodes))
	for i := range in.Topology.Nodes {
		if n := in.node(i); n.Info.Kind != topology.Adapter || !in.wasRemoved(n) {
			list = append(list, n)
		}
	}
	for _, n := range in.addedAdapters() {
		if p := n.Ports[1]; p.Trunk() == p {
			list = append(list, n)
		}
	}
	return list
}
