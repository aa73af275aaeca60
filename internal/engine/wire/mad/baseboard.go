package mad

import "github.com/softib/softib/internal/engine/wire"

// BaseboardResponse in the modifier of a baseboard Send marks a response.
const BaseboardResponse = 1

// The attributes of baseboard management. The architecture leaves a chassis's
// sensors to its vendor, so Inventory and Sensors are softib's own; both take Get.
const (
	AttrBKeyInfo  AttrID = 0x0010
	AttrInventory AttrID = 0xFF10
	AttrSensors   AttrID = 0xFF11
)

// The traps of baseboard management. The second is softib's own, and not generic.
const (
	TrapBadBKey      uint16 = 259 // BKeyDetails
	TrapSensorChange uint16 = 1   // Sensor
)

// BaseboardCapSupported is set in the ClassPortInfo.CapabilityMask of a baseboard agent.
const BaseboardCapSupported uint16 = 1 << 8

// BKeyInfo holds the key that guards a baseboard agent.
type BKeyInfo struct {
	BKey uint64
	// Protect makes a Get need the key too.
	Protect bool
	// LeasePeriod is in seconds; 0 never ends.
	LeasePeriod, Violations uint16
}

// Fields declares the layout.
func (b *BKeyInfo) Fields(c *Codec) {
	Uint(c, &b.BKey, 64)
	c.Bool(&b.Protect)
	c.Reserved(15)
	Uint(c, &b.LeasePeriod, 16)
	Uint(c, &b.Violations, 16)
}

// BKeyDetails describes a MAD that had the wrong B_Key.
type BKeyDetails struct {
	LID      wire.LID
	Method   Method
	Attr     AttrID
	Modifier uint32
	QPN      wire.QPN
	BKey     uint64
	GID      wire.GID
}

// Fields declares the layout.
func (d *BKeyDetails) Fields(c *Codec) {
	Uint(c, &d.LID, 16)
	Uint(c, &d.Method, 8)
	c.Reserved(8)
	Uint(c, &d.Attr, 16)
	Uint(c, &d.Modifier, 32)
	c.Reserved(8)
	Uint(c, &d.QPN, 24)
	Uint(c, &d.BKey, 64)
	c.Bytes(d.GID[:])
}

// A Label is text of up to 32 bytes, padded with zeros.
type Label [32]byte

// MakeLabel returns as much of text as fits.
func MakeLabel(text string) (l Label) {
	copy(l[:], text)
	return l
}

func (l Label) String() string { return cString(l[:]) }

// Inventory says what a node's hardware is.
type Inventory struct {
	ChassisGUID                               wire.GUID
	Model, PartNumber, SerialNumber, Firmware Label
}

// Fields declares the layout.
func (v *Inventory) Fields(c *Codec) {
	Uint(c, &v.ChassisGUID, 64)
	c.Bytes(v.Model[:])
	c.Bytes(v.PartNumber[:])
	c.Bytes(v.SerialNumber[:])
	c.Bytes(v.Firmware[:])
}

// A SensorKind says what a sensor watches, and so the unit of its reading.
type SensorKind uint8

// The kinds of sensor.
const (
	SensorPowerSupply SensorKind = iota + 1 // watts drawn
	SensorFan                               // revolutions per minute
	SensorTemperature                       // degrees Celsius
)

func (k SensorKind) String() string {
	switch k {
	case SensorPowerSupply:
		return "supply"
	case SensorFan:
		return "fan"
	case SensorTemperature:
		return "temperature"
	default:
		return "unknown"
	}
}

// A Sensor is the state of one part.
type Sensor struct {
	Kind SensorKind
	// Number counts the parts of one kind from 1.
	Number uint8
	// Failed means a dead supply or fan, or a temperature above its limit.
	Failed  bool
	Reading uint16
}

// Fields declares the layout.
func (s *Sensor) Fields(c *Codec) {
	Uint(c, &s.Kind, 8)
	Uint(c, &s.Number, 8)
	c.Bool(&s.Failed)
	c.Reserved(15)
	Uint(c, &s.Reading, 16)
}

// Sensors lists a node's parts. Entries past Count are zero.
type Sensors struct {
	Count uint8
	Parts [31]Sensor
}

// Fields declares the layout.
func (s *Sensors) Fields(c *Codec) {
	Uint(c, &s.Count, 8)
	c.Reserved(24)
	for i := range s.Parts {
		s.Parts[i].Fields(c)
	}
}

// List returns the entries in use.
func (s *Sensors) List() []Sensor { return s.Parts[:min(int(s.Count), len(s.Parts))] }
