package agent

import (
	"math/bits"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

// A speedField is one of the fields that a set of speeds is spread over.
type speedField struct {
	first, count topology.Speed
	// all, in a Set, enables each supported speed, and none, unless it is 0, disables them.
	all, none uint8
}

var (
	baseSpeeds = speedField{first: topology.SDR, count: 3, all: 15}
	mlnxSpeeds = speedField{first: topology.FDR10, count: 1}
	extSpeeds  = speedField{first: topology.FDR, count: 4, all: 31, none: 30}
	ext2Speeds = speedField{first: topology.XDR, count: 1, all: 7, none: 6}
)

// allWidths, in a Set, enables each supported width.
const allWidths = 255

func (f speedField) of(speeds uint16) uint8 { return uint8(speeds>>f.first) & (1<<f.count - 1) }

func (f speedField) with(speeds uint16, value uint8) uint16 {
	return speeds&^((1<<f.count-1)<<f.first) | uint16(value)<<f.first
}

// enable applies the field's value in a Set, and reports whether it is valid.
func (f speedField) enable(speeds *uint16, supported uint16, value uint8) bool {
	switch value {
	case 0:
		return true
	case f.all:
		value = f.of(supported)
	case f.none:
		value = 0
	}
	*speeds = f.with(*speeds, value)
	return value&^f.of(supported) == 0
}

func widthBits(widths uint16) (field uint8) {
	for ; widths != 0; widths &= widths - 1 {
		field |= mad.WidthBit(topology.Width(bits.TrailingZeros16(widths)))
	}
	return field
}

// training returns a port's rates. One that has never had a cable, as port 0,
// shows those of the first that has.
func training(p *node.Port) link.Training {
	if p.Supported.Widths != 0 {
		return p.Training
	}
	rate := topology.Rate{Width: 4, Speed: topology.QDR}
	for _, other := range p.Node.Ports[1:] {
		if other.Supported.Widths != 0 {
			rate = other.Rate
			break
		}
	}
	return link.Training{Supported: link.RatesUpTo(rate), Enabled: link.RatesUpTo(rate), Rate: rate}
}

// readRates fills in the widths and speeds. A field that cannot hold the active
// speed gives its own fastest, which is what older tools then show.
func readRates(p *node.Port, info *mad.PortInfo) {
	t := training(p)
	supported, enabled, active := t.Supported.Speeds, t.Enabled.Speeds, t.Rate.Speed
	info.LinkWidthSupported, info.LinkWidthEnabled = widthBits(t.Supported.Widths), widthBits(t.Enabled.Widths)
	info.LinkWidthActive = mad.WidthBit(t.Rate.Width)
	info.LinkSpeedSupported, info.LinkSpeedEnabled = baseSpeeds.of(supported), baseSpeeds.of(enabled)
	info.LinkSpeedExtSupported, info.LinkSpeedExtEnabled = extSpeeds.of(supported), extSpeeds.of(enabled)
	info.LinkSpeedExt2Supported, info.LinkSpeedExt2Enabled = ext2Speeds.of(supported), ext2Speeds.of(enabled)
	info.LinkSpeedActive = baseSpeeds.of(1 << min(active, topology.QDR))
	info.LinkSpeedExtActive = extSpeeds.of(1 << min(active, topology.NDR))
	info.LinkSpeedExt2Active = ext2Speeds.of(1 << active)
}

// enabledRates returns what a Set leaves enabled, and whether the port supports it.
func enabledRates(p *node.Port, want *mad.PortInfo) (link.Rates, bool) {
	t := training(p)
	r, supported := t.Enabled, t.Supported
	ok := baseSpeeds.enable(&r.Speeds, supported.Speeds, want.LinkSpeedEnabled) &&
		extSpeeds.enable(&r.Speeds, supported.Speeds, want.LinkSpeedExtEnabled) &&
		ext2Speeds.enable(&r.Speeds, supported.Speeds, want.LinkSpeedExt2Enabled)
	if field := want.LinkWidthEnabled; field != 0 {
		r.Widths = 0
		for rest := supported.Widths; rest != 0; rest &= rest - 1 {
			if width := rest & -rest; field&widthBits(width) != 0 {
				r.Widths |= width
			}
		}
		ok = ok && (field == allWidths || field == widthBits(r.Widths))
	}
	return r, ok
}

// mlnxPortInfo serves the vendor's attribute that tells FDR10 from QDR.
func (a *Agent) mlnxPortInfo(in *node.Port, m mad.MAD) mad.Status {
	p := a.named(in, m.Modifier()&portModifier)
	if p == nil {
		return mad.StatusBadValue
	}
	var info mad.MlnxExtendedPortInfo
	if isSet(m) {
		mad.Decode(m.Data(), &info)
		if info.LinkSpeedEnabled&^mlnxSpeeds.of(training(p).Supported.Speeds) != 0 {
			return mad.StatusBadValue
		}
		p.Enabled.Speeds = mlnxSpeeds.with(p.Enabled.Speeds, info.LinkSpeedEnabled)
	}
	t := training(p)
	info = mad.MlnxExtendedPortInfo{
		LinkSpeedSupported: mlnxSpeeds.of(t.Supported.Speeds), LinkSpeedEnabled: mlnxSpeeds.of(t.Enabled.Speeds),
		LinkSpeedActive: mlnxSpeeds.of(1 << t.Rate.Speed),
	}
	mad.Encode(blank(m), &info)
	return mad.StatusOK
}

// portInfoExtended says that a port has no forward error correction, which is so: every
// flipped bit costs a packet. A Set can enable none.
func (a *Agent) portInfoExtended(in *node.Port, m mad.MAD) mad.Status {
	var want mad.PortInfoExtended
	if isSet(m) {
		mad.Decode(m.Data(), &want)
	}
	if a.named(in, m.Modifier()) == nil || want.FDRFECEnabled|want.EDRFECEnabled|want.HDRFECEnabled|want.NDRFECEnabled != 0 {
		return mad.StatusBadValue
	}
	mad.Encode(blank(m), new(mad.PortInfoExtended))
	return mad.StatusOK
}
