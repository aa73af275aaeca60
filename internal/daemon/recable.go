package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
)

// ConnectLink takes away any pulled cable that is in the way, and returns when the manager has dealt with the change.
var ConnectLink = action("links/connect", func(in *Instance, ctx context.Context, req Connection) ([]LinkInfo, error) {
	if _, err := connectEverywhere(in, ctx, req); err != nil {
		return nil, err
	}
	return listLinks(in, ctx, Selection{[]string{req.A}})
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
	a, errA := in.findPort(req.A)
	b, errB := in.findPort(req.B)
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
	if in.mesh != nil {
		in.mesh.Cut(&a.Port, in.partOf(a.Node), in.partOf(b.Node))
	}
	return nil
}

// uncut is told of cables that have been taken away.
func (in *Instance) uncut(cables ...*link.Cable) {
	if in.mesh != nil {
		for _, c := range cables {
			in.mesh.Uncut(c)
		}
	}
}

func (in *Instance) findFreePort(spec string) (*node.Port, error) {
	p, err := in.findPort(spec)
	if err == nil && p.Cable() != nil && !p.Cable().IsCut() {
		name := portName(&p.Port)
		return nil, fmt.Errorf("%s is cabled to %s; pull that cable first, with \"softib link down %s\"", name, portName(p.Peer()), name)
	}
	return p, err
}
