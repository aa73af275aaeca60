package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/topology"
)

// The routes for cables. Each that changes one returns when the manager has dealt with the change.
var (
	ListLinks   = view("links", listLinks)
	CutLinks    = action("links/down", changeLinks("links/down", func(_ Selection, c *link.Cable) { c.SetCut(true) }))
	PlugLinks   = action("links/up", changeLinks("links/up", func(_ Selection, c *link.Cable) { c.SetCut(false) }))
	RepairLinks = action("links/repair", changeLinks("links/repair", repair))
	DegradeLink = action("links/degrade", changeLinks("links/degrade", degrade))

	listLinks = gather("links", (*Instance).ownLinks)
)

// A Selection is a list of NODE[:PORT].
type Selection struct {
	At []string `json:"at"`
}

// A linkChange is a request about some cables.
type linkChange interface {
	places() Selection
	check() error
	// suits refuses a change that would do nothing to the cables at these ports.
	suits(ends []*link.Port) error
}

func (s Selection) places() Selection      { return s }
func (Selection) check() error             { return nil }
func (Selection) suits([]*link.Port) error { return nil }

// A LinkInfo describes a cable and the link on it.
type LinkInfo struct {
	A string `json:"a"`
	B string `json:"b"`
	// State is the lesser of the two ports': Down, Init, Armed or Active.
	State string `json:"state"`
	// Cause says why a link is down: "pulled", "no power", "part away", "disabled" or "untrained".
	Cause string `json:"cause,omitempty"`
	// Rate is what the link runs at, or last ran at.
	Rate         topology.Rate `json:"rate"`
	Degraded     bool          `json:"degraded"`
	BitErrorRate float64       `json:"bit_error_rate"`
}

// describeLink describes the cable at p, with p as its end A.
func (in *Instance) describeLink(p *link.Port) LinkInfo {
	c, peer := p.Cable(), p.Peer()
	info := LinkInfo{
		A: portName(p), B: portName(peer), State: min(p.State, peer.State).String(), Rate: p.Rate,
		Degraded: c.Limit() != topology.Rate{} || c.BitErrorRate() != 0, BitErrorRate: c.BitErrorRate(),
	}
	switch {
	case p.State != link.Down:
	case c.IsCut():
		info.Cause = "pulled"
	case !in.isPresent(in.partAt(p)) || !in.isPresent(in.partAt(peer)):
		info.Cause = "part away"
	case !p.Powered() || !peer.Powered():
		info.Cause = "no power"
	case p.Physical == link.Disabled || peer.Physical == link.Disabled:
		info.Cause = "disabled"
	default:
		info.Cause = "untrained"
	}
	return info
}

func (in *Instance) partAt(p *link.Port) int {
	if in.mesh == nil {
		return 0
	}
	nodes, err := in.findNodes(p.Place().Node)
	if err != nil {
		return in.mesh.Part // it has been removed
	}
	return in.partOf(nodes[0])
}

// speaksFor reports whether this is the one part that describes the cable at p.
func (in *Instance) speaksFor(p *link.Port) bool {
	return in.mesh == nil || in.isFirstPresent(in.partAt(p), in.partAt(p.Peer()))
}

// findCables returns one end of each cable at the given places.
func (in *Instance) findCables(specs []string) ([]*link.Port, error) {
	ports, err := in.findPorts(specs...)
	var ends []*link.Port
	seen := map[*link.Cable]bool{}
	for _, p := range ports {
		c := p.Cable()
		if c == nil {
			return nil, fmt.Errorf("%s has no cable", portName(&p.Port))
		}
		if !seen[c] {
			ends, seen[c] = append(ends, &p.Port), true
		}
	}
	return ends, err
}

// eachCable calls f with end A of every cable.
func (in *Instance) eachCable(f func(*link.Port)) {
	for i := range in.Topology.Nodes {
		for _, p := range in.node(i).Ports {
			if p != nil && p.Cable() != nil && p.Cable().A == &p.Port {
				f(&p.Port)
			}
		}
	}
}

// ownLinks lists every cable if none is selected.
func (in *Instance) ownLinks(_ context.Context, req Selection) ([]LinkInfo, error) {
	return locked(in, func() (list []LinkInfo, _ error) {
		add := func(p *link.Port) {
			if in.speaksFor(p) {
				list = append(list, in.describeLink(p))
			}
		}
		if len(req.At) == 0 {
			in.eachCable(add)
			return list, nil
		}
		ends, err := in.findCables(req.At)
		for _, p := range ends {
			add(p)
		}
		return list, err
	})
}

// changeLinks changes all the selected cables at one instant, or none.
func changeLinks[Req linkChange](name string, change func(Req, *link.Cable)) handler[Req, []LinkInfo] {
	each := private("part/"+name, func(in *Instance, _ context.Context, req Req) (None, error) {
		if err := req.check(); err != nil {
			return None{}, err
		}
		return locked(in, func() (None, error) {
			ends, err := in.findCables(req.places().At)
			if err == nil {
				err = req.suits(ends)
			}
			if err != nil {
				return None{}, err
			}
			for _, p := range ends {
				change(req, p.Cable())
			}
			return None{}, nil
		})
	})
	return func(in *Instance, ctx context.Context, req Req) ([]LinkInfo, error) {
		if _, err := each.onEachPart(ctx, in, req); err != nil {
			return nil, err
		}
		in.settle(ctx)
		return listLinks(in, ctx, req.places())
	}
}

func repair(_ Selection, c *link.Cable) {
	c.SetLimit(topology.Rate{})
	c.SetBitErrorRate(0)
}

// A Degradation harms cables. What it leaves out stays as it is.
type Degradation struct {
	Selection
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
	subject := "the link at " + portName(ends[0])
	if len(ends) > 1 {
		subject = fmt.Sprintf("any of the %d links; the one at %s", len(ends), portName(ends[0]))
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
