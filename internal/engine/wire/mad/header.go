package mad

import "encoding/binary"

// Sizes in bytes.
const (
	Size       = 256 // of a MAD in a packet
	HeaderSize = 24  // of the header that all classes share
)

// BaseVersion is the version of the common header.
const BaseVersion = 1

// A MAD is a view over a management datagram: Size bytes, or any length from
// its class's headers up when it is a whole RMPP message.
type MAD []byte

// Offsets in the common header.
const (
	offBaseVersion  = 0
	offClass        = 1
	offClassVersion = 2
	offMethod       = 3
	offStatus       = 4
	offTID          = 8
	offAttr         = 16
	offModifier     = 20
)

// New allocates a MAD and starts it as Init does.
func New(class Class, method Method, attr AttrID, modifier uint32) MAD {
	m := make(MAD, Size)
	m.Init(class, method, attr, modifier)
	return m
}

// Init clears m and writes a common header, with the class's usual version.
// A directed-route SMP gets permissive LIDs at both ends and an empty path.
func (m MAD) Init(class Class, method Method, attr AttrID, modifier uint32) {
	clear(m)
	m[offBaseVersion] = BaseVersion
	m[offClass] = byte(class)
	m[offClassVersion] = class.Version()
	m.SetMethod(method)
	m.SetAttr(attr)
	m.SetModifier(modifier)
	if class == ClassSMDirected {
		m.SetPath(nil)
	}
}

// BaseVersion returns the version of the common header.
func (m MAD) BaseVersion() uint8 { return m[offBaseVersion] }

// Class returns the management class.
func (m MAD) Class() Class { return Class(m[offClass]) }

// ClassVersion returns the version of the class's formats.
func (m MAD) ClassVersion() uint8 { return m[offClassVersion] }

// Method returns the method, with its response bit.
func (m MAD) Method() Method { return Method(m[offMethod]) }

// SetMethod sets the method.
func (m MAD) SetMethod(v Method) { m[offMethod] = byte(v) }

// Status returns the status, without the direction bit of a directed-route SMP.
func (m MAD) Status() Status {
	s := Status(m.u16(offStatus))
	if m.Class() == ClassSMDirected {
		s &^= directionBit << 8
	}
	return s
}

// SetStatus sets the status, and keeps the direction bit of a directed-route SMP.
func (m MAD) SetStatus(s Status) {
	if m.Class() == ClassSMDirected && m.Returning() {
		s |= directionBit << 8
	}
	m.setU16(offStatus, uint16(s))
}

// TID returns the transaction id.
func (m MAD) TID() uint64 { return m.u64(offTID) }

// SetTID sets the transaction id.
func (m MAD) SetTID(v uint64) { m.setU64(offTID, v) }

// Attr returns the attribute id.
func (m MAD) Attr() AttrID { return AttrID(m.u16(offAttr)) }

// SetAttr sets the attribute id.
func (m MAD) SetAttr(v AttrID) { m.setU16(offAttr, uint16(v)) }

// Modifier returns the attribute modifier.
func (m MAD) Modifier() uint32 { return m.u32(offModifier) }

// SetModifier sets the attribute modifier.
func (m MAD) SetModifier(v uint32) { m.setU32(offModifier, v) }

// IsResponse reports whether m answers a request, and so goes to the agent
// that its transaction id names.
func (m MAD) IsResponse() bool {
	if m.Class() == ClassBaseboard && m.Method() == MethodSend {
		return m.Modifier()&BaseboardResponse != 0
	}
	return m.Method()&MethodResponse != 0 || m.Method() == MethodTrapRepress
}

// MakeResponse turns the request m into its response, in place.
func (m MAD) MakeResponse(s Status) {
	m.SetMethod(m.Method().Response())
	if m.Class() == ClassSMDirected {
		m[offStatus] = directionBit
	}
	m.SetStatus(s)
}

// Data returns the part of m that holds the attribute.
func (m MAD) Data() []byte {
	if m.Class().IsSM() {
		return m[smpDataOffset : smpDataOffset+SMPDataSize]
	}
	return m[min(m.Class().DataOffset(), len(m)):]
}

func (m MAD) u16(off int) uint16       { return binary.BigEndian.Uint16(m[off:]) }
func (m MAD) u32(off int) uint32       { return binary.BigEndian.Uint32(m[off:]) }
func (m MAD) u64(off int) uint64       { return binary.BigEndian.Uint64(m[off:]) }
func (m MAD) setU16(off int, v uint16) { binary.BigEndian.PutUint16(m[off:], v) }
func (m MAD) setU32(off int, v uint32) { binary.BigEndian.PutUint32(m[off:], v) }
func (m MAD) setU64(off int, v uint64) { binary.BigEndian.PutUint64(m[off:], v) }
