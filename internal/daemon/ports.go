package daemon

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// locked calls f with the fabric locked.
func locked[T any](in *Instance, f func() (T, error)) (result T, err error) {
	in.Fabric.Do(func() { result, err = f() })
	return result, err
}

// The functions below are called with the fabric locked.

func (in *Instance) node(index int) *node.Base { return in.Fabric.Node(index).Common() }

// findNodes resolves a node's name or GUID, or a host's name to all its adapters.
func (in *Instance) findNodes(name string) ([]*node.Base, error) {
	indexes, err := in.Fabric.Index.Nodes(name)
	if err != nil {
		hosts := in.hosts()
		if i := slices.IndexFunc(hosts, func(h topology.Host) bool { return h.Name == name }); i >= 0 {
			indexes, err = hosts[i].Adapters, nil
		} else if n := in.addedAdapter(name); n != nil {
			return []*node.Base{n}, nil
		}
	}
	nodes := make([]*node.Base, len(indexes))
	for i, index := range indexes {
		nodes[i] = in.node(index)
	}
	return nodes, err
}

// findPorts resolves each NODE[:PORT]. A node stands for its ports that have a cable now.
func (in *Instance) findPorts(specs ...string) ([]*node.Port, error) {
	if len(specs) == 0 {
		return nil, errors.New("name a node, or a port as NODE:PORT")
	}
	var ports []*node.Port
	seen := map[*node.Port]bool{}
	for _, spec := range specs {
		found, err := in.portsOf(spec)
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

func (in *Instance) portsOf(spec string) ([]*node.Port, error) {
	nodes, err := in.findNodes(spec)
	if err != nil {
		if n := in.addedAdapter(strings.TrimSuffix(spec, ":1")); n != nil {
			return n.Ports[1:], nil
		}
		ends, err := in.Fabric.Index.Ports(spec)
		if err != nil {
			return nil, err
		}
		return []*node.Port{in.node(ends[0].Node).Ports[ends[0].Port]}, nil
	}
	var ports []*node.Port
	for _, n := range nodes {
		ports = append(ports, cabledPorts(n)...)
	}
	if len(ports) == 0 {
		return nil, fmt.Errorf("%s has no cable", spec)
	}
	if guid, err := topology.ParseGUID(spec); err == nil && !nodes[0].IsSwitch() {
		if i := slices.IndexFunc(ports, func(p *node.Port) bool { return p.GUID(0) == wire.GUID(guid) }); i >= 0 {
			return ports[i : i+1], nil
		}
	}
	return ports, nil
}

// findOwnPorts is findPorts, less those of other parts. It fails if such a part is away.
func (in *Instance) findOwnPorts(specs ...string) ([]*node.Port, error) {
	ports, err := in.findPorts(specs...)
	for _, p := range ports {
		if err := in.checkPresent(p.Node); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(ports, func(p *node.Port) bool { return !in.isHere(p.Node) }), err
}

// findPort is findPorts for a spec that must mean one port.
func (in *Instance) findPort(spec string) (*node.Port, error) {
	ports, err := in.findPorts(spec)
	if err != nil {
		return nil, err
	}
	if len(ports) > 1 {
		return nil, fmt.Errorf("%s has %d ports with cables: name one, such as %s", spec, len(ports), portName(&ports[0].Port))
	}
	return ports[0], nil
}

func cabledPorts(n *node.Base) []*node.Port {
	return slices.DeleteFunc(slices.Clone(n.Ports), func(p *node.Port) bool { return p == nil || p.Cable() == nil })
}

// portName returns a port as commands take it.
func portName(p *link.Port) string { return p.Place().Node + ":" + strconv.Itoa(p.Number) }

// parseFilter reads a packet filter. A name in it follows its node through changes of LID.
func (in *Instance) parseFilter(text string) (match.Filter, error) {
	return match.Parse(text, func(name string) (func(wire.LID) bool, error) {
		nodes, err := in.findNodes(name)
		var ends []*node.Port
		for _, n := range nodes {
			if n.IsSwitch() {
				ends = append(ends, n.Ports[0])
			} else {
				ends = append(ends, n.Ports[1:]...)
			}
		}
		return func(lid wire.LID) bool {
			return slices.ContainsFunc(ends, func(p *node.Port) bool { return p.HasLID(lid) })
		}, err
	})
}

// nodeOf undoes portName.
func nodeOf(port string) string { return port[:max(strings.LastIndexByte(port, ':'), 0)] }
