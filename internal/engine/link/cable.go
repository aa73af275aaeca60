package link

import (
	"math/bits"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ib"
)

// Physical is a port's physical state, as in PortInfo:PortPhysicalState.
type Physical uint8

// The physical states. Training takes no time, so no port is ever seen in it.
const (
	Sleep    Physical = 1
	Polling  Physical = 2
	Disabled Physical = 3
	LinkUp   Physical = 5
)

func (s Physical) String() string {
	return [...]string{Sleep: "Sleep", Polling: "Polling", Disabled: "Disabled", LinkUp: "LinkUp"}[s]
}

// Rates is a set of widths and a set of speeds. Width w is bit w, and speed s is bit s.
type Rates struct{ Widths, Speeds uint16 }

// RatesUpTo returns what a port whose best rate is r can do.
func RatesUpTo(r ib.Rate) Rates {
	s := Rates{Widths: 1<<1 | 1<<r.Width, Speeds: 2<<r.Speed - 2}
	if r.Width > 4 {
		s.Widths |= 1 << 4
	}
	if r.Width > 2 && r.Speed >= ib.HDR {
		s.Widths |= 1 << 2
	}
	if r.Speed != ib.FDR10 {
		s.Speeds &^= 1 << ib.FDR10
	}
	return s
}

// Training is what decides a link's rate, and its result.
type Training struct {
	// Enabled is the part of Supported that the next training may use.
	Supported, Enabled Rates
	// Rate is the rate of the link when it last came up.
	Rate ib.Rate
	// DownDefault is Polling or Sleep: what the port does when its link goes down.
	DownDefault Physical
	off         bool
}

// Support sets the port's best rate, and enables all that it can do.
func (p *Port) Support(r ib.Rate) {
	p.Supported, p.Enabled, p.Rate = RatesUpTo(r), RatesUpTo(r), r
}

// A Cable joins two ports.
type Cable struct {
	A, B *Port
	// Delay is the time that a signal takes from end to end.
	Delay clock.Time

	limit        ib.Rate
	bitErrorRate float64
	cut          bool
}

// Connect joins two free ports, and trains the link.
func Connect(a, b *Port, delay clock.Time) *Cable {
	c := &Cable{A: a, B: b, Delay: delay}
	a.cable, a.peer, b.cable, b.peer = c, b, c, a
	a.NeighborMTU, a.OperationalVLs = min(a.MTUCap, b.MTUCap), min(a.VLCap, b.VLCap)
	b.NeighborMTU, b.OperationalVLs = a.NeighborMTU, a.OperationalVLs
	a.choosePath()
	b.choosePath()
	c.train()
	return c
}

// Cable returns the port's cable, or nil.
func (p *Port) Cable() *Cable { return p.cable }

// Remove takes the cable away for good, and leaves both ports free.
func (c *Cable) Remove() {
	c.SetCut(true)
	c.A.cable, c.A.peer, c.B.cable, c.B.peer = nil, nil, nil, nil
}

// IsCut reports whether the cable is pulled.
func (c *Cable) IsCut() bool { return c.cut }

// SetCut pulls the cable, or plugs it in again.
func (c *Cable) SetCut(cut bool) {
	if c.cut != cut {
		c.cut = cut
		c.train()
	}
}

// Limit returns the most that the cable can carry. A zero width or speed is no limit.
func (c *Cable) Limit() ib.Rate { return c.limit }

// SetLimit makes the cable unable to carry more than r, and retrains the link.
func (c *Cable) SetLimit(r ib.Rate) {
	if c.limit != r {
		c.limit = r
		c.A.NoteRetraining()
		c.B.NoteRetraining()
		c.train()
	}
}

// BitErrorRate returns the chance that a bit is flipped on the cable.
func (c *Cable) BitErrorRate() float64 { return c.bitErrorRate }

// SetBitErrorRate sets the chance that a bit is flipped, in either direction.
func (c *Cable) SetBitErrorRate(rate float64) {
	c.bitErrorRate, c.A.Env.noisy = rate, true
	c.A.choosePath()
	c.B.choosePath()
}

// SetPhysical takes the link down and puts the port in Sleep, Polling or Disabled.
// The link then trains again if it can.
func (p *Port) SetPhysical(s Physical) {
	p.Physical = s
	p.retrain()
}

// Bounce takes the link down and lets it train again, unless the port is disabled.
func (p *Port) Bounce() {
	if p.Physical == LinkUp {
		p.SetPhysical(p.DownDefault)
	}
}

// Powered reports whether the port has power.
func (p *Port) Powered() bool { return !p.off }

// SetPower turns the port on or off.
func (p *Port) SetPower(on bool) {
	if p.off == on {
		p.off = !on
		p.retrain()
	}
}

// MakeInternal brings up a port that has no link, as a switch's port 0.
func (p *Port) MakeInternal(s State) { p.State, p.Physical = s, LinkUp }

func (p *Port) retrain() {
	if p.cable != nil {
		p.cable.train()
	}
}

// train takes the link down, and brings it up at the best rate that both ends allow.
func (c *Cable) train() {
	c.A.fall()
	c.B.fall()
	rate, ok := c.bestRate()
	if !ok || c.cut || !c.A.canTrain() || !c.B.canTrain() || c.A.Physical == Sleep && c.B.Physical == Sleep {
		return
	}
	c.A.Rate, c.A.Physical, c.B.Rate, c.B.Physical = rate, LinkUp, rate, LinkUp
	c.A.enter(Init)
	c.B.enter(Init)
}

func (p *Port) canTrain() bool { return !p.off && p.Physical != Disabled }

func (c *Cable) bestRate() (ib.Rate, bool) {
	widths, speeds := c.A.Enabled.Widths&c.B.Enabled.Widths, c.A.Enabled.Speeds&c.B.Enabled.Speeds
	if c.limit.Width != 0 {
		widths &= 2<<c.limit.Width - 1
	}
	if c.limit.Speed != 0 {
		speeds &= 2<<c.limit.Speed - 1
	}
	best := ib.Rate{Width: ib.Width(bits.Len16(widths) - 1), Speed: ib.Speed(bits.Len16(speeds) - 1)}
	return best, widths != 0 && speeds != 0
}

// fall takes one end of a link down. What waits in its lanes is lost.
func (p *Port) fall() {
	if p.Physical == LinkUp {
		p.Physical = p.DownDefault
	}
	if p.State == Down {
		return
	}
	p.Counters[LinkDowned]++
	from := p.State
	p.State = Down
	p.resetLanes()
	p.resetTiming()
	p.owner.PortChanged(p, from)
}
