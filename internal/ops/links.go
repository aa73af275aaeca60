package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/lookup"
)

// The routes for the state of cables. Each returns the cables that it selects.
var (
	ListLinks   = api.View("links", "List some cables, or all", api.Gather, (*Fabric).ownLinks)
	CutLinks    = operation("links/down", "Pull cables", selectedLinks[Pull])
	PlugLinks   = operation("links/up", "Plug cables in again", selectedLinks[Plug])
	RepairLinks = operation("links/repair", "Undo links/degrade", selectedLinks[Repair])
	DegradeLink = operation("links/degrade", "Limit the width or speed of links, or give them bit errors", selectedLinks[Degradation])
)

// Cables are those at some places, each NODE or NODE:PORT.
type Cables struct {
	At []string `json:"at"`
}

func (c Cables) places() []string { return c.At }

// Pull pulls cables.
type Pull struct{ Cables }

func (op Pull) edit(d *draft) error {
	return d.eachCable(op.At, func(l *plan.Link) { l.State.Pulled = true })
}

// Plug plugs cables in again.
type Plug struct{ Cables }

func (op Plug) edit(d *draft) error {
	return d.eachCable(op.At, func(l *plan.Link) { l.State.Pulled = false })
}

// Repair undoes a Degradation.
type Repair struct{ Cables }

func (op Repair) edit(d *draft) error {
	return d.eachCable(op.At, func(l *plan.Link) { l.State = plan.LinkState{Pulled: l.State.Pulled} })
}

// A Degradation harms cables. What it leaves out stays as it is.
type Degradation struct {
	Cables
	// Width, such as 1, and Speed, such as "SDR", are the most that the link can train to.
	Width        int      `json:"width,omitempty"`
	Speed        string   `json:"speed,omitempty"`
	BitErrorRate *float64 `json:"bit_error_rate,omitempty" range:"0..1"`
	// MayDoNothing accepts a limit that no link is above, as a scenario that sweeps over rates needs.
	MayDoNothing bool `json:"-"`
}

// Degrade returns the Degradation that gives some cables a limit and a bit-error rate, unless those are zero.
func Degrade(limit ib.Rate, bitErrorRate float64, places ...string) Degradation {
	op := Degradation{Cables: Cables{places}, Width: int(limit.Width), MayDoNothing: true}
	if limit.Speed != 0 {
		op.Speed = limit.Speed.String()
	}
	if bitErrorRate != 0 {
		op.BitErrorRate = &bitErrorRate
	}
	return op
}

func (op Degradation) edit(d *draft) error {
	limit, err := op.limit()
	if err != nil {
		return err
	}
	var unharmed []*plan.Link
	harmed := op.BitErrorRate != nil || op.MayDoNothing
	err = d.eachCable(op.At, func(l *plan.Link) {
		if below(limit, l.Rate) == (plan.RateLimit{}) {
			unharmed = append(unharmed, l)
		} else {
			harmed = true
		}
		old := l.State.Limit
		l.State.Limit = below(plan.RateLimit{Width: cmp.Or(limit.Width, old.Width), Speed: cmp.Or(limit.Speed, old.Speed)}, l.Rate)
		l.State.BitErrorRate = *cmp.Or(op.BitErrorRate, &l.State.BitErrorRate)
	})
	if err != nil || harmed {
		return err
	}
	ports, _ := d.Index.Ports(op.At[0]) // eachCable has found it
	subject := fmt.Sprintf("the link at %s, which", d.Fabric.PortName(ports[0]))
	if len(unharmed) > 1 {
		subject = fmt.Sprintf("any of the %d links; the one at %s", len(unharmed), d.Fabric.PortName(ports[0]))
	}
	return fmt.Errorf(`that limit would not degrade %s runs at %v at best; give a lower width or speed, or undo a limit with "softib link repair"`,
		subject, unharmed[0].Rate)
}

func (op Degradation) limit() (limit plan.RateLimit, err error) {
	if op.Width != 0 {
		r, err := ib.ParseRate(fmt.Sprintf("%dxSDR", op.Width))
		if err != nil {
			return limit, fmt.Errorf("%d is not a width: want 1, 2, 4, 8 or 12", op.Width)
		}
		limit.Width = r.Width
	}
	if op.Speed != "" {
		r, err := ib.ParseRate("4x" + op.Speed)
		if err != nil {
			return limit, fmt.Errorf("%q is not a speed: want SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR", op.Speed)
		}
		limit.Speed = r.Speed
	}
	if op.BitErrorRate != nil {
		return limit, plan.LinkState{BitErrorRate: *op.BitErrorRate}.Check()
	} else if limit == (plan.RateLimit{}) && !op.MayDoNothing {
		return limit, errors.New("give a width, a speed or a bit-error rate")
	}
	return limit, nil
}

// below returns the part of a limit that is below a cable's best rate.
func below(limit plan.RateLimit, best ib.Rate) plan.RateLimit {
	if limit.Width >= best.Width {
		limit.Width = 0
	}
	if limit.Speed >= best.Speed {
		limit.Speed = 0
	}
	return limit
}

// cabledPorts resolves each NODE[:PORT] to ports that have a cable.
func (d *draft) cabledPorts(places []string) (all []plan.Endpoint, _ error) {
	if len(places) == 0 {
		return nil, errors.New("name a node, or a port as NODE:PORT")
	}
	for _, place := range places {
		ports, err := d.Index.Ports(place)
		if err != nil {
			return nil, d.unlessGuest(place, err)
		}
		if _, cabled := d.Index.LinkAt(ports[0]); !cabled {
			return nil, fmt.Errorf("%s has no cable", d.Fabric.PortName(ports[0]))
		}
		all = append(all, ports...)
	}
	return all, nil
}

// unlessGuest returns err, which says that there is no such node, or a better error if name is a guest's.
func (d *draft) unlessGuest(name string, err error) error {
	if d.Index.IsHost(name) && !d.Index.HasHost(name) {
		return fmt.Errorf("%s is a guest, which shares the port of the host that it runs on; name that host", name)
	}
	return err
}

// eachCable calls edit once for each cable at some places.
func (d *draft) eachCable(places []string, edit func(*plan.Link)) error {
	ports, err := d.cabledPorts(places)
	seen := map[int]bool{}
	for _, e := range ports {
		if i, _ := d.Index.LinkAt(e); !seen[i] {
			seen[i] = true
			edit(&d.Links[i])
		}
	}
	return err
}

func selectedLinks[Op interface{ places() []string }](ctx context.Context, f *Fabric, op Op) ([]lookup.LinkInfo, error) {
	return ListLinks.Call(ctx, f.API, lookup.Selection{At: op.places()})
}

// ownLinks lists every cable if none is selected.
func (f *Fabric) ownLinks(_ context.Context, req lookup.Selection) ([]lookup.LinkInfo, error) {
	return fabric.Locked(f.Fabric, func() (list []lookup.LinkInfo, err error) {
		var ends []*link.Port
		if len(req.At) == 0 {
			f.Find.EachCable(func(p *link.Port) { ends = append(ends, p) })
		} else {
			ends, err = f.Find.Cables(req.At)
		}
		list = slices.Grow(list, len(ends))
		for p := range fabric.InTurns(f.Fabric, ends) {
			if p.Cable() != nil && f.Find.DescribesCable(p) {
				list = append(list, f.Find.DescribeLink(p))
			}
		}
		return list, err
	})
}
