package mad

// SAHeaderSize is the length of the common, RMPP and SA headers together.
const SAHeaderSize = 56

// SADataSize is the room for records in one packet.
const SADataSize = Size - SAHeaderSize

const (
	offSMKey         = 36
	offAttrOffset    = 44
	offComponentMask = 48

	recordAlignment = 8
)

// SMKey returns the key by which an SA request proves that it is trusted.
func (m MAD) SMKey() uint64 { return m.u64(offSMKey) }

// SetSMKey sets the SM_Key of an SA MAD.
func (m MAD) SetSMKey(v uint64) { m.setU64(offSMKey, v) }

// RecordStride returns the distance in bytes from one record of a table to the next.
func (m MAD) RecordStride() int { return int(m.u16(offAttrOffset)) * recordAlignment }

// SetRecordStride sets AttributeOffset for records of a size in bytes, which it rounds up.
func (m MAD) SetRecordStride(size int) {
	m.setU16(offAttrOffset, uint16((size+recordAlignment-1)/recordAlignment))
}

// ComponentMask returns which fields of an SA request's record count.
func (m MAD) ComponentMask() uint64 { return m.u64(offComponentMask) }

// SetComponentMask says which fields of an SA request's record count.
func (m MAD) SetComponentMask(v uint64) { m.setU64(offComponentMask, v) }
