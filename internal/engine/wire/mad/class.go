package mad

// A Class is a management class.
type Class uint8

// The management classes.
const (
	ClassSM           Class = 0x01 // subnet management, routed by LID
	ClassSA           Class = 0x03
	ClassPerformance  Class = 0x04
	ClassBaseboard    Class = 0x05
	ClassDevice       Class = 0x06
	ClassCM           Class = 0x07
	ClassSNMP         Class = 0x08
	ClassDeviceAdmin  Class = 0x10
	ClassBootInfo     Class = 0x12
	ClassCongestion   Class = 0x21
	ClassVendor2First Class = 0x30
	ClassManagers     Class = 0x4E // between softib's subnet managers
	ClassVendor2Last  Class = 0x4F
	ClassSMDirected   Class = 0x81 // subnet management, by directed route
)

// IsSM reports whether MADs of the class are SMPs, which travel on QP0.
func (c Class) IsSM() bool { return c == ClassSM || c == ClassSMDirected }

// HasOUI reports whether c is in the vendor range whose header names the vendor.
func (c Class) HasOUI() bool { return c >= ClassVendor2First && c <= ClassVendor2Last }

// HasRMPP reports whether MADs of the class carry an RMPP header.
func (c Class) HasRMPP() bool {
	return c == ClassSA || c == ClassDevice || c == ClassDeviceAdmin || c == ClassBootInfo || c.HasOUI()
}

// Version returns the class version in use today.
func (c Class) Version() uint8 {
	if c == ClassSA || c == ClassCM || c == ClassCongestion {
		return 2
	}
	return 1
}

// DataOffset returns the length of all the headers before the class's data.
func (c Class) DataOffset() int {
	switch {
	case c == ClassSA:
		return SAHeaderSize
	case c.HasOUI():
		return vendorHeaderSize
	case c.IsSM(), c.HasRMPP(), c == ClassPerformance, c == ClassBaseboard, c == ClassCongestion:
		return smpDataOffset
	default:
		return HeaderSize
	}
}

const (
	offOUI           = 36
	vendorHeaderSize = 40
	ouiMask          = 1<<24 - 1
)

// OUI returns the vendor of a MAD whose class has one.
func (m MAD) OUI() uint32 { return m.u32(offOUI) & ouiMask }

// SetOUI names the vendor of a MAD whose class has one.
func (m MAD) SetOUI(v uint32) { m.setU32(offOUI, v&ouiMask) }

// A Method says what to do with an attribute.
type Method uint8

// The methods. Those from GetTable on belong to the subnet administrator.
const (
	MethodGet           Method = 0x01
	MethodSet           Method = 0x02
	MethodSend          Method = 0x03
	MethodTrap          Method = 0x05
	MethodReport        Method = 0x06
	MethodTrapRepress   Method = 0x07
	MethodGetTable      Method = 0x12
	MethodGetTraceTable Method = 0x13
	MethodGetMulti      Method = 0x14
	MethodDelete        Method = 0x15

	MethodResponse     Method = 0x80 // the bit that marks a response
	MethodGetResp             = MethodResponse | MethodGet
	MethodReportResp          = MethodResponse | MethodReport
	MethodGetTableResp        = MethodResponse | MethodGetTable
	MethodGetMultiResp        = MethodResponse | MethodGetMulti
	MethodDeleteResp          = MethodResponse | MethodDelete
)

// Response returns the method that answers m.
func (m Method) Response() Method {
	switch m {
	case MethodSet:
		return MethodGetResp
	case MethodTrap:
		return MethodTrapRepress
	case MethodGetTraceTable:
		return MethodGetTableResp
	default:
		return m | MethodResponse
	}
}

// An AttrID names an attribute within a class.
type AttrID uint16

// The attributes that all classes share.
const (
	AttrClassPortInfo AttrID = 0x0001
	AttrNotice        AttrID = 0x0002
	AttrInformInfo    AttrID = 0x0003
)
