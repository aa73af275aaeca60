package ops

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/ib"
)

// ConnectLink returns the new cable.
var ConnectLink = operation("links/connect", "Join two free ports with a new cable", selectedLinks[Connection])

// A Connection is a new cable between two ports. It takes the place of any pulled cables that they have.
type Connection struct {
	A string `json:"a"`
	B string `json:"b"`
}

func (op Connection) places() []string { return []string{op.A} }

func (op Connection) edit(d *draft) error {
	a, errA := d.freePort(op.A)
	b, errB := d.freePort(op.B)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	} else if a == b {
		return errors.New("a cable needs two different ports")
	}
	d.connect(a, b)
	return nil
}

// freePort resolves a spec that must mean one port, with no cable or a pulled one.
func (d *draft) freePort(spec string) (plan.Endpoint, error) {
	e, err := d.onePort(spec)
	if i, cabled := d.Index.LinkAt(e); err == nil && cabled && !d.Links[i].State.Pulled {
		name := d.Fabric.PortName(e)
		return e, fmt.Errorf(`%s is cabled to %s; pull that cable first, with "softib link down %s"`, name, d.Fabric.PortName(d.Links[i].Other(e)), name)
	}
	return e, err
}

// onePort resolves NODE:PORT, or a node that has only one port or only one cable.
func (d *draft) onePort(spec string) (plan.Endpoint, error) {
	if i, err := d.Index.Node(spec); err == nil && d.Nodes[i].Ports == 1 {
		return plan.Endpoint{Node: i, Port: 1}, nil
	}
	ports, err := d.Index.Ports(spec)
	switch {
	case err != nil:
		return plan.Endpoint{}, d.unlessGuest(spec, err)
	case len(ports) > 1:
		return plan.Endpoint{}, fmt.Errorf("%s has %d ports with cables: name one, such as %s", spec, len(ports), d.Fabric.PortName(ports[0]))
	}
	return ports[0], nil
}

// connect lays a cable that has the best rate, MTU and lanes which both its ports can do.
func (d *draft) connect(a, b plan.Endpoint) {
	x, y := d.abilities(a), d.abilities(b)
	x.Rate, y.Rate = cmp.Or(x.Rate, y.Rate, slowestRate), cmp.Or(y.Rate, x.Rate, slowestRate)
	xs, ys := link.RatesUpTo(x.Rate), link.RatesUpTo(y.Rate)
	d.LayCable(plan.Link{
		A: a, B: b, Rate: ib.Rate{Width: ib.Width(bits.Len16(xs.Widths&ys.Widths) - 1), Speed: ib.Speed(bits.Len16(xs.Speeds&ys.Speeds) - 1)},
		MTU: min(cmp.Or(x.MTU, y.MTU), cmp.Or(y.MTU, x.MTU)), Lanes: min(cmp.Or(x.Lanes, y.Lanes), cmp.Or(y.Lanes, x.Lanes)),
	})
	d.Prune() // a mirror may have lost its analyser
}

var slowestRate = ib.Rate{Width: 4, Speed: ib.SDR}

// abilities returns the Rate, MTU and Lanes that a port was built with: those of its cable in the
// fabric file, or else the rate of its node's best cable. An added host's are zero, which is no limit.
func (d *draft) abilities(e plan.Endpoint) plan.Link {
	file, n := d.File(), d.FileNode(e.Node)
	if n < 0 {
		return plan.Link{}
	} else if i, cabled := file.Index.LinkAt(plan.Endpoint{Node: n, Port: e.Port}); cabled {
		return file.Links[i]
	}
	best := slowestRate
	for port := 1; port <= file.Nodes[n].Ports; port++ {
		if i, cabled := file.Index.LinkAt(plan.Endpoint{Node: n, Port: port}); cabled && file.Links[i].Rate.Gbps() > best.Gbps() {
			best = file.Links[i].Rate
		}
	}
	return plan.Link{Rate: best}
}
