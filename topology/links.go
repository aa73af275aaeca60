package topology

import (
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A Link is a cable from port A to port B, with its Rate, and perhaps limits on MTU and data Lanes.
type Link = plan.Link

// A LinkState says whether a cable is Pulled, has a Limit on its rate, or has a BitErrorRate.
type LinkState = plan.LinkState

// A RateLimit bounds the Width of a link, its Speed or both. Zero is no bound.
type RateLimit = plan.RateLimit

// A Rate is the Width and Speed of a link. As text it is like "4xQDR". Its method Gbps gives the data rate.
type Rate = ib.Rate

// A Width is the number of physical lanes in a link: 1, 2, 4, 8 or 12.
type Width = ib.Width

// A Speed is the signalling generation of one physical lane. A later one is greater.
type Speed = ib.Speed

// The speeds, slowest first.
const (
	SDR   = ib.SDR
	DDR   = ib.DDR
	QDR   = ib.QDR
	FDR10 = ib.FDR10
	FDR   = ib.FDR
	EDR   = ib.EDR
	HDR   = ib.HDR
	NDR   = ib.NDR
	XDR   = ib.XDR
)

// ParseRate reads a rate such as "4xQDR" or "12x SDR". A speed alone means 4x.
func ParseRate(s string) (Rate, error) { return ib.ParseRate(s) }

// A Cable holds the physical facts of a link: its Medium, Length, Connector and Repeaters. Any may
// be left zero. Its method Check says whether it can carry a rate, and Delay how long a signal takes.
type Cable = plan.Cable

// A Length is a distance in metres. As text it may have the unit cm, m or km.
type Length = plan.Length

// A Medium is what carries a link's signal.
type Medium = plan.Medium

// The media.
const (
	Backplane     = plan.Backplane     // traces inside a chassis
	Copper        = plan.Copper        // passive copper cable
	ActiveOptical = plan.ActiveOptical // fibre with the optics built into its plugs
	FibreOM1      = plan.FibreOM1      // 62.5 µm multimode fibre
	FibreOM2      = plan.FibreOM2      // 50 µm multimode fibre, 500 MHz·km
	Fibre         = plan.Fibre         // 50 µm multimode fibre, 2,000 MHz·km (OM3) or better
	SingleMode    = plan.SingleMode    // single-mode fibre with long-reach optics
	LongHaul      = plan.LongHaul      // a pair of range extenders over a carrier's line
)

// MediumFor returns the cheapest kind of cable that carries a rate over a length.
func MediumFor(r Rate, length Length) Medium { return plan.MediumFor(r, length) }

// A Connector is the plug at the ends of a cable.
type Connector = plan.Connector

// The connectors.
const (
	CX4  = plan.CX4
	QSFP = plan.QSFP
	CXP  = plan.CXP
	OSFP = plan.OSFP
	MPO  = plan.MPO
)
