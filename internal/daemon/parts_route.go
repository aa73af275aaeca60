package daemon

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/softib/softib/internal/engine/node"
)

// A fabric that is not in parts has no mesh. The functions here treat it as its own only part.

// partOf returns the part that has a node, and isHere whether that is this one.
func (in *Instance) partOf(n *node.Base) int {
	if in.mesh == nil {
		return 0
	}
	if index, err := in.Fabric.Index.Node(n.Info.Name); err == nil {
		return in.mesh.Owners[index]
	}
	if part, ok := editService.of(in).owners.Load(n.Info.Host); ok {
		return part.(int)
	}
	return in.mesh.Part
}

// placeHost makes a change that adds or moves a host, which then belongs to the part of another node.
func (in *Instance) placeHost(name string, with *node.Base, change func() error) error {
	owners := &editService.of(in).owners
	old, had := owners.Swap(name, in.partOf(with))
	err := change()
	if err != nil && had {
		owners.Store(name, old)
	} else if err != nil {
		owners.Delete(name)
	}
	return err
}

func (in *Instance) isHere(n *node.Base) bool { return in.mesh == nil || in.partOf(n) == in.mesh.Part }

// isPresent reports whether a part is this one or is connected. It needs the fabric's lock.
func (in *Instance) isPresent(part int) bool {
	return in.mesh == nil || part == in.mesh.Part || in.mesh.Connected(part)
}

// isFirstPresent reports whether this part is the first of some that is present, or, if
// none is, the lowest of all that are. It needs the fabric's lock.
func (in *Instance) isFirstPresent(parts ...int) bool {
	if i := slices.IndexFunc(parts, in.isPresent); i >= 0 {
		return parts[i] == in.mesh.Part
	}
	part := 0
	for !in.isPresent(part) {
		part++
	}
	return part == in.mesh.Part
}

// speaksForNode reports whether this is the one part that describes a node. It needs the fabric's lock.
func (in *Instance) speaksForNode(n *node.Base) bool {
	return in.mesh == nil || in.isFirstPresent(in.partOf(n))
}

// checkPresent needs the fabric's lock.
func (in *Instance) checkPresent(n *node.Base) error {
	if part := in.partOf(n); !in.isPresent(part) {
		return fmt.Errorf("%s is in part %d, which is not running or cannot be reached at %s",
			cmp.Or(n.Info.Host, n.Info.Name), part+1, in.mesh.Peers[part])
	}
	return nil
}

// partsWhere lists the other parts that are present, or those that are not.
func (in *Instance) partsWhere(present bool) (list []int) {
	if in.mesh == nil {
		return nil
	}
	in.Fabric.Do(func() {
		for part := range in.mesh.Peers {
			if part != in.mesh.Part && in.isPresent(part) == present {
				list = append(list, part)
			}
		}
	})
	return list
}

func (in *Instance) partClient(part int) *Client {
	if part == in.mesh.Part {
		return NewClient(in.Dir)
	}
	return &Client{dial: func(ctx context.Context) (net.Conn, error) { return in.mesh.Dial(ctx, part) }}
}

// clientFor returns a client of the part that has a node, or nil if that is this one. It needs the fabric's lock.
func (in *Instance) clientFor(n *node.Base) (*Client, error) {
	if in.isHere(n) {
		return nil, nil
	}
	return in.partClient(in.partOf(n)), in.checkPresent(n)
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

// onEachPart returns this part's answer, and then those of the others that are present.
// If this part refuses the request, no other sees it.
func (r Route[Req, Resp]) onEachPart(ctx context.Context, in *Instance, req Req) ([]Resp, error) {
	own, err := r.handle(in, ctx, req)
	if err != nil {
		return nil, err
	}
	type outcome struct {
		resp Resp
		err  error
	}
	answers := []Resp{own}
	for _, o := range inParallel(in.partsWhere(true), func(part int) (o outcome) {
		o.resp, o.err = r.Call(ctx, in.partClient(part), req)
		return o
	}) {
		if err = cmp.Or(err, o.err); o.err == nil {
			answers = append(answers, o.resp)
		}
	}
	return answers, err
}

// gather returns a handler that joins the lists with which h answers on each part.
func gather[Req, T any](name string, h handler[Req, []T]) handler[Req, []T] {
	each := private("part/"+name, h)
	return func(in *Instance, ctx context.Context, req Req) ([]T, error) {
		lists, err := each.onEachPart(ctx, in, req)
		return append([]T{}, slices.Concat(lists...)...), err
	}
}

// onAnyPart returns a handler that tries h on this part and then on the others, until one
// does not refuse. If all do, the error is this part's.
func onAnyPart[Req, Resp any](name string, h handler[Req, Resp]) handler[Req, Resp] {
	there := private("part/"+name, h)
	return func(in *Instance, ctx context.Context, req Req) (Resp, error) {
		resp, err := h(in, ctx, req)
		if err != nil {
			for _, part := range in.partsWhere(true) {
				if theirs, refusal := there.Call(ctx, in.partClient(part), req); refusal == nil {
					return theirs, nil
				}
			}
		}
		return resp, err
	}
}

// atOwner returns a handler that has h answer on the part of the node that a request names.
func atOwner[Req, Resp any](name string, named func(Req) string, h handler[Req, Resp]) handler[Req, Resp] {
	there := private("part/"+name, h)
	return func(in *Instance, ctx context.Context, req Req) (resp Resp, err error) {
		if in.mesh == nil {
			return h(in, ctx, req)
		}
		owner, err := locked(in, func() (*Client, error) {
			nodes, err := in.findNodes(named(req))
			if err != nil {
				return nil, err
			}
			return in.clientFor(nodes[0])
		})
		switch {
		case err != nil:
			return resp, err
		case owner != nil:
			return there.Call(ctx, owner, req)
		}
		return h(in, ctx, req)
	}
}

// atMaster returns a handler that has h answer on a part with a master manager, which knows the
// present policy and the lanes of the routes. If there is none, it answers here.
func atMaster[Req, Resp any](name string, h handler[Req, Resp]) handler[Req, Resp] {
	there := private("part/"+name, h)
	return func(in *Instance, ctx context.Context, req Req) (Resp, error) {
		if in.mesh != nil {
			if masters, _ := gatherMasters(in, ctx, None{}); len(masters) > 0 && masters[0] != in.mesh.Part {
				return there.Call(ctx, in.partClient(masters[0]), req)
			}
		}
		return h(in, ctx, req)
	}
}

var gatherMasters = gather("masters", func(in *Instance, _ context.Context, _ None) ([]int, error) {
	return locked(in, func() ([]int, error) { return slices.Repeat([]int{in.mesh.Part}, len(in.Cluster.Masters())), nil })
})
