package mad

// ClassMellanox is the vendor's class in which its devices report their firmware.
const ClassMellanox Class = 0x0A

// AttrMlnxGeneralInfo is the attribute that "vendstat -N" reads.
const AttrMlnxGeneralInfo AttrID = 0x0017

// MlnxGeneralInfo identifies a device and its firmware.
type MlnxGeneralInfo struct {
	DeviceID uint16
	// Firmware is the major, minor and subminor version. Newer devices have it in ExtendedFirmware.
	Firmware         [3]uint8
	PSID             [16]byte
	ExtendedFirmware [3]uint32
}

// Fields declares the layout, which starts with the vendor's key.
func (g *MlnxGeneralInfo) Fields(c *Codec) {
	c.Reserved(64 + 16)
	Uint(c, &g.DeviceID, 16)
	c.Reserved(28*8 + 8)
	Uints(c, g.Firmware[:], 8)
	c.Reserved(12 * 8)
	c.Bytes(g.PSID[:])
	c.Reserved(32)
	Uints(c, g.ExtendedFirmware[:], 32)
}

// Version returns the firmware's version, from the field that has it.
func (g *MlnxGeneralInfo) Version() [3]uint32 {
	if g.ExtendedFirmware != [3]uint32{} {
		return g.ExtendedFirmware
	}
	return [3]uint32{uint32(g.Firmware[0]), uint32(g.Firmware[1]), uint32(g.Firmware[2])}
}

// Board returns the PSID, which names the board that the firmware was built for.
func (g *MlnxGeneralInfo) Board() string { return cString(g.PSID[:]) }
