package mad

import (
	"math/bits"

	"github.com/softib/softib/internal/ib"
)

// widths has the width that each bit of a LinkWidth field stands for.
var widths = [...]ib.Width{1, 4, 8, 12, 2}

// WidthBit returns the bit for w in the LinkWidth fields, or 0.
func WidthBit(w ib.Width) uint8 {
	for i, x := range widths {
		if x == w {
			return 1 << i
		}
	}
	return 0
}

// speed returns the active speed, from the three fields that the architecture spreads it over.
func (p *PortInfo) speed() ib.Speed {
	switch {
	case p.LinkSpeedExt2Active&1 != 0:
		return ib.XDR
	case p.LinkSpeedExtActive&0xF != 0:
		return ib.FDR10 + ib.Speed(bits.Len8(p.LinkSpeedExtActive&0xF))
	default:
		return ib.Speed(bits.Len8(p.LinkSpeedActive & 7))
	}
}

// Rate returns the active width and speed. FDR10 shows here as QDR; only
// MlnxExtendedPortInfo tells them apart.
func (p *PortInfo) Rate() ib.Rate {
	r := ib.Rate{Speed: p.speed()}
	if i := bits.TrailingZeros8(p.LinkWidthActive); i < len(widths) {
		r.Width = widths[i]
	}
	return r
}

// MlnxExtendedPortInfo is Mellanox's attribute for FDR10, which is bit 0 of each speed.
type MlnxExtendedPortInfo struct {
	StateChangeEnable                                     uint8
	LinkSpeedSupported, LinkSpeedEnabled, LinkSpeedActive uint8
}

// Fields declares the layout.
func (p *MlnxExtendedPortInfo) Fields(c *Codec) {
	for _, v := range [...]*uint8{&p.StateChangeEnable, &p.LinkSpeedSupported, &p.LinkSpeedEnabled, &p.LinkSpeedActive} {
		c.Reserved(24)
		Uint(c, v, 8)
	}
}

// PortInfoExtended gives a port's forward error correction. Each field but the first two is a set of modes.
type PortInfoExtended struct {
	CapabilityMask                 uint32
	FECModeActive                  uint16
	FDRFECSupported, FDRFECEnabled uint16
	EDRFECSupported, EDRFECEnabled uint16
	HDRFECSupported, HDRFECEnabled uint16
	NDRFECSupported, NDRFECEnabled uint16
}

// Fields declares the layout.
func (p *PortInfoExtended) Fields(c *Codec) {
	Uint(c, &p.CapabilityMask, 32)
	for _, v := range [...]*uint16{
		&p.FECModeActive, &p.FDRFECSupported, &p.FDRFECEnabled, &p.EDRFECSupported, &p.EDRFECEnabled,
		&p.HDRFECSupported, &p.HDRFECEnabled, &p.NDRFECSupported, &p.NDRFECEnabled,
	} {
		Uint(c, v, 16)
	}
}
