package plan

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/softib/softib/internal/ib"
)

// A Medium is what carries a link's signal.
type Medium string

// The media.
const (
	Backplane     Medium = "backplane"      // traces inside a chassis
	Copper        Medium = "copper"         // passive copper cable
	ActiveOptical Medium = "active-optical" // fibre with the optics built into its plugs
	FibreOM1      Medium = "fibre-om1"      // 62.5 µm multimode fibre
	FibreOM2      Medium = "fibre-om2"      // 50 µm multimode fibre, 500 MHz·km
	Fibre         Medium = "fibre"          // 50 µm multimode fibre, 2,000 MHz·km (OM3) or better
	SingleMode    Medium = "single-mode"    // single-mode fibre with long-reach optics
	LongHaul      Medium = "long-haul"      // a pair of range extenders over a carrier's line
)

var media = []Medium{Backplane, Copper, ActiveOptical, FibreOM1, FibreOM2, Fibre, SingleMode, LongHaul}

// A Connector is the plug at the ends of a cable.
type Connector string

// The connectors.
const (
	CX4  Connector = "CX4"
	QSFP Connector = "QSFP"
	CXP  Connector = "CXP"
	OSFP Connector = "OSFP"
	MPO  Connector = "MPO"
)

var connectors = []Connector{CX4, QSFP, CXP, OSFP, MPO}

// A Length is a distance in metres. As text it may have the unit cm, m or km.
type Length float64

const kilometre Length = 1000

// String returns the length with its unit.
func (l Length) String() string { return strconv.FormatFloat(float64(l), 'f', -1, 64) + " m" }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *Length) UnmarshalText(text []byte) error {
	number := strings.TrimRight(string(text), "ckm")
	scale, known := map[string]Length{"": 1, "cm": 0.01, "m": 1, "km": kilometre}[string(text[len(number):])]
	v, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !known || err != nil || !(v >= 0) || math.IsInf(v, 0) {
		return fmt.Errorf("%q is not a length: want metres, or a number with cm, m or km", text)
	}
	*l = Length(v) * scale
	return nil
}

// A Cable holds the physical facts of a link. Any of them may be left zero.
type Cable struct {
	Medium    Medium    `yaml:"kind,omitempty" json:"kind,omitempty"`
	Length    Length    `yaml:"length,omitempty" json:"length,omitempty"`
	Connector Connector `yaml:"connector,omitempty" json:"connector,omitempty"`
	// Repeaters retime the signal on the way. Each adds the medium's reach again.
	Repeaters int `yaml:"repeaters,omitempty" json:"repeaters,omitempty"`
	// Split makes the link one of the three 4x links in a 12x cable. At one end, or at both, they
	// share a 12x connector: that of ports 1 to 3, or 4 to 6, and so on.
	Split bool `yaml:"split,omitempty" json:"split,omitempty"`
}

// Signal delays, in nanoseconds.
const (
	copperDelayPerMetre = 4.3 // twinax, at 0.78 c
	tracesDelayPerMetre = 6.7 // FR-4, at 0.5 c
	fibreDelayPerMetre  = 4.9 // glass of index 1.47
	repeaterDelay       = 20
)

// Delay returns the time that a signal takes from one end to the other.
func (c Cable) Delay() time.Duration {
	perMetre := fibreDelayPerMetre
	switch c.Medium {
	case Copper:
		perMetre = copperDelayPerMetre
	case Backplane:
		perMetre = tracesDelayPerMetre
	default:
	}
	return time.Duration(math.Round(perMetre*float64(c.Length))) + time.Duration(c.Repeaters)*repeaterDelay
}

// Reach by speed, for media where it depends on it.
var reachBySpeed = map[Medium][ib.XDR + 1]Length{
	Copper:   {ib.SDR: 15, ib.DDR: 8, ib.QDR: 5, ib.FDR10: 5, ib.FDR: 3, ib.EDR: 3, ib.HDR: 2, ib.NDR: 2, ib.XDR: 1},
	FibreOM1: {ib.SDR: 75, ib.DDR: 50},
	FibreOM2: {ib.SDR: 125, ib.DDR: 75, ib.QDR: 30, ib.FDR10: 30},
	Fibre:    {ib.SDR: 200, ib.DDR: 150, ib.QDR: 100, ib.FDR10: 100, ib.FDR: 100, ib.EDR: 100, ib.HDR: 100, ib.NDR: 50, ib.XDR: 50},
}

// Reach that does not follow from the speed alone.
const (
	copper1xSDRReach   Length = 20
	copper12xSDRReach  Length = 10
	backplaneReach     Length = 1
	activeOpticalReach Length = 100
	singleModeReach           = 10 * kilometre
	longHaulReach             = 20000 * kilometre
)

// reach returns the longest run of the medium that works at a rate without a
// repeater. It is 0 if the medium cannot carry that rate.
func (m Medium) reach(r ib.Rate) Length {
	switch {
	case !r.Valid():
		return 0
	case m == Backplane:
		return backplaneReach
	case m == ActiveOptical:
		return activeOpticalReach
	case m == SingleMode:
		return singleModeReach
	case m == LongHaul:
		return longHaulReach
	case m == Copper && r == ib.Rate{Width: 1, Speed: ib.SDR}:
		return copper1xSDRReach
	case m == Copper && r.Speed == ib.SDR && r.Width > ib.UsualWidth:
		return copper12xSDRReach
	}
	return reachBySpeed[m][r.Speed]
}

// Fits reports whether the connector has the lanes and the bandwidth for a rate.
func (c Connector) Fits(r ib.Rate) bool {
	switch c {
	case CX4:
		return r.Speed <= ib.DDR
	case QSFP:
		return r.Width <= ib.UsualWidth && r.Speed <= ib.NDR
	case CXP:
		return r.Speed <= ib.EDR
	case OSFP:
		return r.Width <= 2*ib.UsualWidth
	case MPO:
		return true
	}
	return false
}

// splitLinks is how many links a split port gives.
const splitLinks = 3

// maxRepeaters bounds the repeaters on one link.
const maxRepeaters = 100

// Check returns an error if the cable cannot carry a rate.
func (c Cable) Check(r ib.Rate) error {
	if c.Split && r.Width > ib.UsualWidth {
		return fmt.Errorf("a split 12x port gives three links of 4x, not %dx", r.Width)
	} else if c.Split {
		r.Width = splitLinks * ib.UsualWidth
	}
	switch {
	case c.Medium != "" && !slices.Contains(media, c.Medium):
		return fmt.Errorf("%q is not a kind of cable: want one of %v", c.Medium, media)
	case c.Connector != "" && !slices.Contains(connectors, c.Connector):
		return fmt.Errorf("%q is not a connector: want one of %v", c.Connector, connectors)
	case !(c.Length >= 0 && c.Length <= longHaulReach):
		return fmt.Errorf("a cable is 0 to %v long, not %v", longHaulReach, c.Length)
	case c.Repeaters < 0 || c.Repeaters > maxRepeaters:
		return fmt.Errorf("a cable has 0 to %d repeaters, not %d", maxRepeaters, c.Repeaters)
	case c.Connector != "" && !c.Connector.Fits(r):
		return fmt.Errorf("a %s connector cannot carry %v: change the connector or the rate", c.Connector, r)
	case c.Connector == MPO && (c.Medium == Copper || c.Medium == Backplane):
		return fmt.Errorf("MPO is an optical connector and does not fit %s", c.Medium)
	case c.Medium == "":
		return nil
	}
	return c.checkReach(r)
}

func (c Cable) checkReach(r ib.Rate) error {
	reach := c.Medium.reach(r) * Length(c.Repeaters+1)
	if reach == 0 {
		return fmt.Errorf("%s cannot carry %v: use %s", c.Medium, r, MediumFor(r, c.Length))
	}
	if c.Length > reach {
		return fmt.Errorf("%v of %s is beyond its reach of %v at %v: use %s, repeaters or a lower rate",
			c.Length, c.Medium, reach, r, MediumFor(r, c.Length))
	}
	return nil
}

// MediumFor returns the cheapest kind of cable that carries a rate over a length.
func MediumFor(r ib.Rate, length Length) Medium {
	for _, m := range []Medium{Copper, ActiveOptical, Fibre, SingleMode} {
		if length <= m.reach(r) {
			return m
		}
	}
	return LongHaul
}
