package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/lookup"
)

// ConnectLink takes away any pulled cable that is in the way, and returns when the manager has dealt with the change.
var ConnectLink = api.Action("links/connect", "Join two free ports with a new cable", api.Here, func(in *Instance, ctx context.Context, req Connection) ([]lookup.LinkInfo, error) {
	if _, err := connectEverywhere(in, ctx, req); err != nil {
		return nil, err
	}
	return inspect.ListLinks.Call(ctx, in.API, lookup.Selection{At: []string{req.A}})
})

// A Connection is a new cable between two ports.
type Connection struct {
	A string `json:"a"`
	B string `json:"b"`
}

var connectEverywhere = everywhere("links/connect", (*Instance).checkConnection, (*Instance).connect)

func (in *Instance) checkConnection(req *Connection) error {
	a, errA := in.findFreePort(req.A)
	b, errB := in.findFreePort(req.B)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	if a == b {
		return errors.New("a cable needs two different ports")
	}
	return nil
}

func (in *Instance) connect(req Connection) error {
	a, errA := in.Find.Port(req.A)
	b, errB := in.Find.Port(req.B)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	for _, p := range []*node.Port{a, b} {
		if old := p.Cable(); old != nil {
			old.Remove()
			in.uncut(old)
		}
	}
	link.Connect(&a.Port, &b.Port, 0)
	if in.Place.Mesh != nil {
		in.Place.Mesh.Cut(&a.Port, in.Place.PartOf(a.Node), in.Place.PartOf(b.Node))
	}
	return nil
}

// uncut is told of cables that have been taken away.
func (in *Instance) uncut(cables ...*link.Cable) {
	if in.Place.Mesh != nil {
		for _, c := range cables {
			in.Place.Mesh.Uncut(c)
		}
	}
}

func (in *Instance) findFreePort(spec string) (*node.Port, error) {
	p, err := in.Find.Port(spec)
	if err == nil && p.Cable() != nil && !p.Cable().IsCut() {
		name := lookup.PortName(&p.Port)
		return nil, fmt.Errorf("%s is cabled to %s; pull that cable first, with \"softib link down %s\"", name, lookup.PortName(p.Peer()), name)
	}
	return p, err
}
