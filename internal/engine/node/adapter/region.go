package adapter

import (
	"iter"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/finding"
)

// Access is a set of rights to memory.
type Access uint32

// The rights. Local reading is always allowed.
const (
	LocalWrite Access = 1 << iota
	RemoteWrite
	RemoteRead
	RemoteAtomic
	MWBind
	ZeroBased
	OnDemand
	HugeTLB
	FlushGlobal
	FlushPersistent

	// optionalAccess is hints, such as relaxed ordering, that an adapter may ignore.
	optionalAccess  Access = 0x3FF << 20
	relaxedOrdering Access = 1 << 20
)

// A keyEntry is what a key gives access to: a region, the part of one that a window is bound to, or the pieces of an indirect key.
type keyEntry struct {
	pd     *PD
	key    uint32
	access Access
	// Addresses from start on, for length bytes, are found in space from base on.
	start, length, base uint64
	space               dma.Space
	// Exactly one of these is set.
	region   *Region
	window   *Window
	indirect *IndirectKey
}

// firstKeyIndex keeps small numbers, which a program may pass by mistake, from being keys.
const firstKeyIndex = 0x10

func (a *Adapter) addKey(g *keyEntry) {
	index := a.keys.add(g, firstKeyIndex, maxNumber)
	g.key = index<<8 | index*0x9D&0xFF
}

// keyEntry returns the entry that has exactly this key, or nil.
func (a *Adapter) keyEntry(key uint32) *keyEntry {
	if g := a.keys.get(key >> 8); g != nil && g.key == key {
		return g
	}
	return nil
}

// Memory describes a region.
type Memory struct {
	// Space holds the bytes from Addr on. If it is nil, they do not matter and are never copied.
	Space     dma.Space
	Addr, Len uint64
	// IOVA is the address by which requests name the first byte; usually Addr.
	IOVA   uint64
	Access Access
}

// A Region is registered memory.
type Region struct {
	keyEntry
	// changed is set once the program has changed the mapping of a pinned page. Each packet reads it, with keyEntry.
	changed bool
	// Context is for the region's user.
	Context any
	// Made is where a program registered it, in a strict fabric.
	Made *finding.Stack
	// OnStale, if set, reports each stale use, and may add to its finding first.
	OnStale func(StaleUse)
	windows int
	// pin is nil unless the memory is a dma.Process. Reported is the cause of the last stale use.
	pin      dma.Pin
	reported *dma.Change
}

// Register makes memory reachable by requests.
func (pd *PD) Register(m Memory) (*Region, error) {
	if err := pd.adapter.checkMemory(m); err != nil {
		return nil, err
	}
	if err := pd.claim(Regions); err != nil {
		return nil, err
	}
	if m.Access&ZeroBased != 0 {
		m.IOVA = 0
	}
	if m.Access&OnDemand != 0 {
		m.Space = onDemand{m.Space.(dma.Process).OnDemand()}
	}
	r := &Region{Made: pd.adapter.Env.Caller}
	r.keyEntry = keyEntry{pd: pd, access: m.Access, start: m.IOVA, length: m.Len, base: m.Addr, space: m.Space, region: r}
	pd.adapter.addKey(&r.keyEntry)
	if process, ok := m.Space.(dma.Process); ok {
		r.pin = process.Pin(dma.Range{Addr: m.Addr, Len: m.Len}, (*regionWatcher)(r))
	}
	return r, nil
}

func (a *Adapter) checkMemory(m Memory) error {
	switch {
	case m.Access&OnDemand != 0 && !isProcess(m.Space):
		return a.Refuse(ErrUnsupported, 0, "on-demand paging is only for the memory of a program on a host")
	case m.Access&FlushPersistent != 0:
		return a.Refuse(ErrUnsupported, 0, "flushing to persistent memory is not supported")
	case m.Access&^(2*FlushPersistent-1)&^optionalAccess != 0:
		return a.Refuse(ErrInvalid, 0, "unknown access flags in %#x", uint32(m.Access))
	case m.Access&(RemoteWrite|RemoteAtomic) != 0 && m.Access&LocalWrite == 0:
		return a.Refuse(ErrInvalid, 0, "a region with remote write or atomic access needs local write access too")
	case m.Addr+m.Len < m.Addr || m.IOVA+m.Len < m.IOVA:
		return a.Refuse(ErrInvalid, 0, "a region of %d bytes at %#x wraps around", m.Len, m.Addr)
	}
	return nil
}

// Key returns the L_Key, which is also the R_Key.
func (g *keyEntry) Key() uint32 { return g.key }

// Memory returns what the region was registered with.
func (r *Region) Memory() Memory {
	return Memory{Space: r.space, Addr: r.base, Len: r.length, IOVA: r.start, Access: r.access}
}

// PD returns the region's protection domain.
func (r *Region) PD() *PD { return r.pd }

// Windows returns how many windows are bound to the region.
func (r *Region) Windows() int { return r.windows }

// Modify gives a region that has no windows another domain of its adapter, and other rights.
// OnDemand and ZeroBased must stay as they are.
func (r *Region) Modify(pd *PD, access Access) error {
	m := r.Memory()
	m.Access = access
	if err := pd.adapter.checkMemory(m); err != nil {
		return err
	}
	r.pd.users--
	pd.users++
	r.pd, r.access = pd, access
	return nil
}

// Deregister ends the region. Copies that are already queued still happen: see AfterCopies.
func (r *Region) Deregister() error {
	a := r.pd.adapter
	if r.windows > 0 {
		return a.Refuse(ErrBusy, 0, "region %#x still has %d windows bound to it", r.key, r.windows)
	}
	if a.keyEntry(r.key) == &r.keyEntry {
		a.keys.remove(r.key >> 8)
		r.pd.release(Regions)
		r.unpin()
	}
	return nil
}

// Regions returns the adapter's regions, in no particular order.
func (a *Adapter) Regions() iter.Seq[*Region] {
	return func(yield func(*Region) bool) {
		for g := range a.keys.all() {
			if g.region != nil && !yield(g.region) {
				return
			}
		}
	}
}
