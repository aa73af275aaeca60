package lookup

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/topology"
)

// A Selection is a list of NODE[:PORT].
type Selection struct {
	At []string `json:"at"`
}

// Ports resolves each NODE[:PORT]. A node stands for its ports that have a cable now.
func (f *Finder) Ports(specs ...string) ([]*node.Port, error) {
	if len(specs) == 0 {
		return nil, errors.New("name a node, or a port as NODE:PORT")
	}
	var ports []*node.Port
	seen := map[*node.Port]bool{}
	for _, spec := range specs {
		found, err := f.portsOf(spec)
		if err != nil {
			return nil, err
		}
		for _, p := range found {
			if !seen[p] {
				ports, seen[p] = append(ports, p), true
			}
		}
	}
	return ports, nil
}

func (f *Finder) portsOf(spec string) ([]*node.Port, error) {
	nodes, err := f.Nodes(spec)
	if err != nil {
		if n := f.AddedAdapter(strings.TrimSuffix(spec, ":1")); n != nil {
			return n.Ports[1:], nil
		}
		ends, err := f.fabric.Index.Ports(spec)
		if err != nil {
			return nil, err
		}
		n := f.Node(ends[0].Node)
		if f.removed[n] {
			return nil, fmt.Errorf("%s has been removed", n.Info.Host)
		}
		return []*node.Port{n.Ports[ends[0].Port]}, nil
	}
	var ports []*node.Port
	for _, n := range nodes {
		ports = append(ports, CabledPorts(n)...)
	}
	if len(ports) == 0 {
		return nil, fmt.Errorf("%s has no cable", spec)
	}
	if guid, err := topology.ParseGUID(spec); err == nil && !nodes[0].IsSwitch() {
		if i := slices.IndexFunc(ports, func(p *node.Port) bool { return p.GUID(0) == guid }); i >= 0 {
			return ports[i : i+1], nil
		}
	}
	return ports, nil
}

// OwnPorts is Ports, less those of other parts. It fails if such a part is away.
func (f *Finder) OwnPorts(specs ...string) ([]*node.Port, error) {
	ports, err := f.Ports(specs...)
	for _, p := range ports {
		if err := f.place.CheckPresent(p.Node); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(ports, func(p *node.Port) bool { return !f.place.IsHere(p.Node) }), err
}

// Port is Ports for a spec that must mean one port.
func (f *Finder) Port(spec string) (*node.Port, error) {
	ports, err := f.Ports(spec)
	if err != nil {
		return nil, err
	}
	if len(ports) > 1 {
		return nil, fmt.Errorf("%s has %d ports with cables: name one, such as %s", spec, len(ports), PortName(&ports[0].Port))
	}
	return ports[0], nil
}

// CabledPorts returns the ports of a node that have a cable.
func CabledPorts(n *node.Base) []*node.Port {
	return slices.DeleteFunc(slices.Clone(n.Ports), func(p *node.Port) bool { return p == nil || p.Cable() == nil })
}

// PortName returns a port as commands take it.
func PortName(p *link.Port) string { return p.Place().Node + ":" + strconv.Itoa(p.Number) }

// NodeOf undoes PortName.
func NodeOf(port string) string { return port[:max(strings.LastIndexByte(port, ':'), 0)] }

// PeerOf returns the port at the far end of p's cable, or nil.
func (f *Finder) PeerOf(p *node.Port) *node.Port {
	if p.Peer() == nil {
		return nil
	}
	peer, _ := f.Port(PortName(p.Peer())) // a cable ends at a port that has a name
	return peer
}
