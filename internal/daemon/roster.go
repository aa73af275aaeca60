package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/lookup"
)

// The routes that add and remove hosts. Each returns when the manager has dealt with the change.
var (
	AddHost    = api.Action("hosts/add", "Cable a new host to a switch", api.Here, (*Instance).addHost)
	RemoveHost = api.Action("hosts/remove", "Take away a host and its cables", api.Here, (*Instance).removeHost)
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

func (in *Instance) addHost(ctx context.Context, req NewHost) ([]lookup.LinkInfo, error) {
	if _, err := addEverywhere(in, ctx, req); err != nil {
		return nil, err
	}
	return inspect.ListLinks.Call(ctx, in.API, lookup.Selection{At: []string{req.Name}})
}

// chooseSocket makes req name a free port of a switch.
func (in *Instance) chooseSocket(req *NewHost) (err error) {
	var p *node.Port
	nodes, notNode := in.Find.Nodes(req.At)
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
	req.At = lookup.PortName(&p.Port)
	return in.Place.CheckPresent(p.Node)
}

func (in *Instance) plugHost(req NewHost) error {
	at, err := in.Find.Port(req.At)
	if err != nil {
		return err
	}
	pulled := at.Cable()
	if err := in.Place.PlaceHost(req.Name, at.Node, func() error { return in.Cluster.PlugHost(req.Name, at) }); err != nil {
		return err
	}
	if n := in.Find.AddedAdapter(req.Name); in.Place.Mesh != nil {
		in.uncut(pulled)
		n.SetPower(in.Place.IsHere(n))
	}
	return nil
}

func (in *Instance) removeHost(ctx context.Context, req lookup.HostName) (api.None, error) {
	if req.Host == "" {
		return api.None{}, errors.New("name a host")
	}
	h, err := in.Find.Host(req.Host)
	switch {
	case err != nil:
		return api.None{}, err
	case in.Isolate && h.Adapters[0] < len(in.Topology.Nodes):
		return api.None{}, fmt.Errorf(`under --isolate the hosts of the fabric file keep their networks; use "softib node down %s"`, h.Name)
	case len(in.Find.Hosts()) == 1:
		return api.None{}, fmt.Errorf("%s is the only host", h.Name)
	}
	// The part that orders the change does not know the managers of the others.
	managers, _ := ListManagers.Call(ctx, in.API, api.None{})
	for _, m := range managers {
		if at, err := in.Find.Host(m.GUID.String()); err == nil && at.Name == h.Name && m.State != "stopped" {
			return api.None{}, fmt.Errorf(`a subnet manager runs on %s; end it first, with "softib sm stop %s"`, h.Name, m.At)
		}
	}
	return removeEverywhere(in, ctx, lookup.HostName{Host: h.Name})
}

func (in *Instance) unplugHost(req lookup.HostName) error {
	h, err := in.Find.Host(req.Host)
	if err != nil {
		return err
	}
	var cables []*link.Cable
	for _, i := range h.Adapters {
		for _, p := range lookup.CabledPorts(in.Find.Node(i)) {
			cables = append(cables, p.Cable())
		}
	}
	if err := in.Cluster.UnplugHost(h); err != nil {
		return err
	}
	e := &in.edits
	e.partitions = true
	for _, i := range h.Adapters {
		in.Find.MarkRemoved(in.Find.Node(i))
	}
	in.uncut(cables...)
	return nil
}
