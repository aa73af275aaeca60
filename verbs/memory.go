package verbs

import (
	"fmt"
	"math"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/host"
)

// A PD is a protection domain. A queue pair can use only the regions of its own.
type PD struct {
	device *Device
	inner  *adapter.PD
	scope  host.Scope
	// regions are closed after the windows that are bound to them.
	regions host.Scope
}

// AllocPD returns a new protection domain.
func (d *Device) AllocPD() (*PD, error) {
	pd := &PD{device: d}
	return made(pd, d.within(&d.at.Scope, func() (err error) {
		if pd.inner, err = d.at.Adapter.AllocPD(); err == nil {
			pd.scope.Open(&d.at.Scope, func() {
				_ = pd.regions.Close() // only this closes it
				_ = pd.inner.Dealloc() // its users are closed first
			})
		}
		return err
	}))
}

func made[T any](object *T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return object, nil
}

// Device returns the device that pd belongs to.
func (pd *PD) Device() *Device { return pd.device }

// Close closes the domain and all that is in it.
func (pd *PD) Close() error { return pd.device.close(&pd.scope) }

// Access is a set of rights to a region. Local reading is always allowed.
type Access uint32

// The rights. RemoteWrite and RemoteAtomic need LocalWrite too.
const (
	LocalWrite Access = 1 << iota
	RemoteWrite
	RemoteRead
	RemoteAtomic
	// MWBind lets windows be bound to the region.
	MWBind
	RemoteFlush = Access(adapter.FlushGlobal)

	AllAccess = LocalWrite | RemoteWrite | RemoteRead | RemoteAtomic | MWBind | RemoteFlush

	remoteAccess = AllAccess &^ (LocalWrite | MWBind)
)

// An MR is a memory region: a slice that requests can name. Its first byte has address 0.
type MR struct {
	pd    *PD
	space dma.Bytes
	inner *adapter.Region
	scope host.Scope
}

// Register makes b reachable by requests. It is quick, and copies nothing.
func (pd *PD) Register(b []byte, access Access) (*MR, error) {
	if access&^AllAccess != 0 {
		return nil, fmt.Errorf("unknown rights in %#x", uint32(access))
	}
	mr := &MR{space: dma.Bytes{Data: b}}
	return pd.register(mr, adapter.Memory{Space: &mr.space, Len: uint64(len(b)), Access: adapter.Access(access)})
}

// RegisterMemory is Register for softib's own packages, whose memory may be another process's.
func RegisterMemory(pd *PD, m adapter.Memory) (*MR, error) { return pd.register(new(MR), m) }

func (pd *PD) register(mr *MR, m adapter.Memory) (*MR, error) {
	mr.pd = pd
	return made(mr, pd.device.within(&pd.scope, func() (err error) {
		mr.inner, err = pd.inner.Register(m)
		if err == nil {
			mr.scope.Open(&pd.regions, func() { _ = mr.inner.Deregister() }) // its windows are closed first
		}
		return err
	}))
}

// Bytes returns the slice that was registered.
func (mr *MR) Bytes() []byte { return mr.space.Data }

// Close ends a region that no window is bound to. When it returns, the adapter no longer touches the slice.
func (mr *MR) Close() error {
	if err := mr.pd.device.within(&mr.scope, mr.inner.Deregister); err != nil {
		return err
	}
	return mr.pd.device.close(&mr.scope)
}

// An SGE is a piece of a local region.
type SGE struct {
	Addr        uint64
	Length, Key uint32
}

// SGE names length bytes from offset on. If they are not all in the region, the request that
// uses them completes in error.
func (mr *MR) SGE(offset, length int) SGE {
	return SGE{Addr: uint64(offset), Length: uint32(min(uint64(length), math.MaxUint32)), Key: mr.inner.Key()}
}

// All names the whole region.
func (mr *MR) All() SGE { return mr.SGE(0, len(mr.space.Data)) }

// A Remote is a place in a peer's region or window.
type Remote struct {
	Addr uint64
	Key  uint32
}

// Remote returns what a peer needs to reach the region from offset on.
func (mr *MR) Remote(offset int) Remote { return Remote{Addr: uint64(offset), Key: mr.inner.Key()} }
