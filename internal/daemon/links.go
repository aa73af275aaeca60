package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/topology"
)

// The routes for cables. Each that changes one returns when the manager has dealt with the change.
var (
	CutLinks    = api.Action("links/down", "Pull cables", api.Here, changeLinks("links/down", func(_ Cables, c *link.Cable) { c.SetCut(true) }))
	PlugLinks   = api.Action("links/up", "Plug cables in again", api.Here, changeLinks("links/up", func(_ Cables, c *link.Cable) { c.SetCut(false) }))
	RepairLinks = api.Action("links/repair", "Undo links/degrade", api.Here, changeLinks("links/repair", repair))
	DegradeLink = api.Action("links/degrade", "Limit the width or speed of links, or give them bit errors", api.Here, changeLinks("links/degrade", degrade))
)

// A linkChange is a request about some cables.
type linkChange interface {
	places() lookup.Selection
	check() error
	// suits refuses a change that would do nothing to the cables at these ports.
	suits(ends []*link.Port) error
}

// Cables are those at the selected ports.
type Cables struct{ lookup.Selection }

func (c Cables) places() lookup.Selection { return c.Selection }
func (Cables) check() error               { return nil }
func (Cables) suits([]*link.Port) error   { return nil }

// changeLinks changes all the selected cables at one instant, or none.
func changeLinks[Req linkChange](name string, change func(Req, *link.Cable)) api.Handler[*Instance, Req, []lookup.LinkInfo] {
	each := api.Internal(name+"/own", api.EachPart, func(in *Instance, _ context.Context, req Req) (api.None, error) {
		if err := req.check(); err != nil {
			return api.None{}, err
		}
		return fabric.Locked(in.Fabric, func() (api.None, error) {
			ends, err := in.Find.Cables(req.places().At)
			if err == nil {
				err = req.suits(ends)
			}
			if err != nil {
				return api.None{}, err
			}
			for _, p := range ends {
				change(req, p.Cable())
			}
			return api.None{}, nil
		})
	})
	return func(in *Instance, ctx context.Context, req Req) ([]lookup.LinkInfo, error) {
		if _, err := each.Call(ctx, in.API, req); err != nil {
			return nil, err
		}
		in.Peers.Settle(ctx)
		return inspect.ListLinks.Call(ctx, in.API, req.places())
	}
}

func repair(_ Cables, c *link.Cable) {
	c.SetLimit(topology.Rate{})
	c.SetBitErrorRate(0)
}

// A Degradation harms cables. What it leaves out stays as it is.
type Degradation struct {
	Cables
	// Width, such as 1, and Speed, such as "SDR", are the most that the link can train to.
	Width        int      `json:"width,omitempty"`
	Speed        string   `json:"speed,omitempty"`
	BitErrorRate *float64 `json:"bit_error_rate,omitempty"`
}

func (d Degradation) limit() (limit topology.Rate, err error) {
	if d.Width != 0 {
		r, err := topology.ParseRate(fmt.Sprintf("%dxSDR", d.Width))
		if err != nil {
			return limit, fmt.Errorf("%d is not a width: want 1, 2, 4, 8 or 12", d.Width)
		}
		limit.Width = r.Width
	}
	if d.Speed != "" {
		r, err := topology.ParseRate("4x" + d.Speed)
		if err != nil {
			return limit, fmt.Errorf("%q is not a speed: want SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR", d.Speed)
		}
		limit.Speed = r.Speed
	}
	switch rate := d.BitErrorRate; {
	case rate == nil && limit == topology.Rate{}:
		return limit, errors.New("give a width, a speed or a bit-error rate")
	case rate != nil && (*rate < 0 || *rate >= 1):
		return limit, fmt.Errorf("%g is not a bit-error rate: want the chance that a bit is flipped, such as 1e-7", *rate)
	}
	return limit, nil
}

func (d Degradation) check() error {
	_, err := d.limit()
	return err
}

func (d Degradation) suits(ends []*link.Port) error {
	limit, _ := d.limit() // it has been checked
	harmed := func(p *link.Port) bool { return binding(limit, p.Cable()) != topology.Rate{} }
	if d.BitErrorRate != nil || len(ends) == 0 || slices.ContainsFunc(ends, harmed) {
		return nil
	}
	subject := "the link at " + lookup.PortName(ends[0])
	if len(ends) > 1 {
		subject = fmt.Sprintf("any of the %d links; the one at %s", len(ends), lookup.PortName(ends[0]))
	} else {
		subject += ", which"
	}
	return fmt.Errorf(`that limit would not degrade %s runs at %v at best; give a lower width or speed, or undo a limit with "softib link repair"`,
		subject, bestRate(ends[0].Cable()))
}

// bestRate returns the most that both ends of a cable support.
func bestRate(c *link.Cable) topology.Rate {
	a, b := c.A.Supported, c.B.Supported
	return topology.Rate{
		Width: topology.Width(bits.Len16(a.Widths&b.Widths|1) - 1), Speed: topology.Speed(bits.Len16(a.Speeds&b.Speeds|1) - 1),
	}
}

// binding returns the part of a limit that is below a cable's best rate.
func binding(limit topology.Rate, c *link.Cable) topology.Rate {
	best := bestRate(c)
	if limit.Width >= best.Width {
		limit.Width = 0
	}
	if limit.Speed >= best.Speed {
		limit.Speed = 0
	}
	return limit
}

func degrade(d Degradation, c *link.Cable) {
	limit, _ := d.limit() // it has been checked
	c.SetLimit(binding(topology.Rate{Width: cmp.Or(limit.Width, c.Limit().Width), Speed: cmp.Or(limit.Speed, c.Limit().Speed)}, c))
	if d.BitErrorRate != nil {
		c.SetBitErrorRate(*d.BitErrorRate)
	}
}
