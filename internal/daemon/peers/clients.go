package peers

import (
	"context"
	"net"
	"slices"
	"sync"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
)

// Present lists the other parts that are connected. Like all in this file, it takes the fabric's lock.
func (ps *Peers) Present() []int { return ps.partsWhere(true) }

func (ps *Peers) absent() []int { return ps.partsWhere(false) }

func (ps *Peers) partsWhere(present bool) (list []int) {
	if ps.Place.Mesh == nil {
		return nil
	}
	ps.Fabric.Do(func() {
		for part := range ps.Place.Mesh.Peers {
			if part != ps.Place.Mesh.Part && ps.Place.IsPresent(part) == present {
				list = append(list, part)
			}
		}
	})
	return list
}

// Client returns a client of a part, which may be this one.
func (ps *Peers) Client(part int) *api.Client {
	mesh := ps.Place.Mesh
	if part == mesh.Part {
		return control.NewClient(ps.Dir)
	}
	return &api.Client{Dial: func(ctx context.Context) (net.Conn, error) { return mesh.Dial(ctx, part) }}
}

// clientOfOther is Client, but returns nil for this part, as api.Peers wants.
func (ps *Peers) clientOfOther(part int) *api.Client {
	if part == ps.Place.Mesh.Part {
		return nil
	}
	return ps.Client(part)
}

// Others implements api.Peers.
func (ps *Peers) Others() (clients []*api.Client) {
	for _, part := range ps.Present() {
		clients = append(clients, ps.Client(part))
	}
	return clients
}

// Leader implements api.Peers.
func (ps *Peers) Leader() *api.Client {
	return ps.clientOfOther(slices.Min(append(ps.Present(), ps.Place.Mesh.Part)))
}

// Owner implements api.Peers. The empty name stands for the first host. For a name that is
// not a node's it returns this part, whose handler then says what is wrong with it.
func (ps *Peers) Owner(name string) (*api.Client, error) {
	return fabric.Locked(ps.Fabric, func() (*api.Client, error) {
		nodes, err := ps.Find.Nodes(name)
		if err != nil {
			host, err := ps.Find.Host(name)
			if err != nil {
				return nil, nil
			}
			nodes = []*node.Base{ps.Find.Node(host.Adapters[0])}
		}
		return ps.clientOfOther(ps.Place.PartOf(nodes[0])), ps.Place.CheckPresent(nodes[0])
	})
}

// Master implements api.Peers.
func (ps *Peers) Master(ctx context.Context) *api.Client {
	masters, _ := gatherMasters.Call(ctx, ps.API, api.None{}) // a part that fails is not chosen
	if len(masters) == 0 {
		return nil
	}
	return ps.clientOfOther(masters[0])
}

func inParallel[T any](parts []int, f func(part int) T) []T {
	results := make([]T, len(parts))
	var calls sync.WaitGroup
	for i, part := range parts {
		calls.Go(func() { results[i] = f(part) })
	}
	calls.Wait()
	return results
}

// gatherMasters lists the part of each master manager.
var gatherMasters = api.Internal("masters", api.Gather, func(ps *Peers, _ context.Context, _ api.None) ([]int, error) {
	return fabric.Locked(ps.Fabric, func() ([]int, error) { return slices.Repeat([]int{ps.Place.Mesh.Part}, len(ps.Cluster.Masters())), nil })
})
