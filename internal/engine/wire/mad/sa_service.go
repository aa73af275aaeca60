package mad

import "github.com/softib/softib/internal/engine/wire"

// Bits of a ServiceRecord's component mask. One for each element of the data follows.
const (
	ServiceID uint64 = 1 << iota
	ServiceGID
	ServicePKey
	_
	ServiceLease
	ServiceKey
	ServiceName
)

// LeaseForever is the lease of a service that does not expire.
const LeaseForever = 0xFFFFFFFF

// A ServiceRecord advertises a service on a port.
type ServiceRecord struct {
	ID   uint64
	GID  wire.GID
	PKey wire.PKey
	// Lease is in seconds.
	Lease uint32
	Key   [16]byte
	Name  [64]byte

	Data8  [16]uint8
	Data16 [8]uint16
	Data32 [4]uint32
	Data64 [2]uint64
}

// Fields declares the layout.
func (r *ServiceRecord) Fields(c *Codec) {
	Uint(c, &r.ID, 64)
	c.Bytes(r.GID[:])
	Uint(c, &r.PKey, 16)
	c.Reserved(16)
	Uint(c, &r.Lease, 32)
	c.Bytes(r.Key[:])
	c.Bytes(r.Name[:])
	Uints(c, r.Data8[:], 8)
	Uints(c, r.Data16[:], 16)
	Uints(c, r.Data32[:], 32)
	Uints(c, r.Data64[:], 64)
}
