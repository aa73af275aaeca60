package adapter

import (
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// The number of a virtual function's QP is virtualQPN, its slot, and slotShift bits of its own.
const (
	virtualQPN = 1 << 23
	slotShift  = 16
	// MaxSlot is the most virtual functions that one adapter can have.
	MaxSlot = node.GUIDCapacity - 1
	// MaxFunctionQPs is the greatest quota of QPs for one of them.
	MaxFunctionQPs = 1 << (slotShift - 2)
)

// A Function is an adapter of one port that is a virtual function of another.
type Function struct {
	*Adapter
	parent *Adapter
	trunk  *node.Port
	slot   int
	keys   []wire.PKey
	stop   func()
}

// functions is what a physical function knows of its virtual ones.
type functions struct {
	bySlot [MaxSlot + 1]*Function
	list   []*Function
	commIDs
}

// Plug makes guest, an adapter with no cable, a virtual function on one of a's ports. Slot,
// from 1 to MaxSlot, must be free. The port is active once the manager has put its GUID in
// the physical port's table.
func (a *Adapter) Plug(guest *Adapter, port, slot int) *Function {
	if a.functions == nil {
		a.functions = new(functions)
	}
	f := &Function{Adapter: guest, parent: a, trunk: a.Ports[port], slot: slot}
	guest.function, a.functions.bySlot[slot], a.functions.list = f, f, append(a.functions.list, f)
	f.stop = f.trunk.Watch(func(c node.Change) {
		if f.follow(); c == node.Reregister {
			f.Ports[1].Announce(c)
		}
	})
	f.follow()
	return f
}

// SlotIsFree reports whether no virtual function has a slot.
func (a *Adapter) SlotIsFree(slot int) bool {
	return a.functions == nil || a.functions.bySlot[slot] == nil
}

// Slot returns what Plug was given.
func (f *Function) Slot() int { return f.slot }

// Trunk returns the physical port.
func (f *Function) Trunk() *node.Port { return f.trunk }

// AllowPKeys sets the function's P_Key table, as far as the physical port has the keys. Nil allows all.
func (f *Function) AllowPKeys(keys []wire.PKey) {
	f.keys = keys
	f.follow()
}

func (f *Function) follow() { f.Ports[1].Follow(f.trunk, f.keys) }

// Unplug takes the function away, which its programs see as a fatal error of the device.
// The adapter can then be plugged in elsewhere.
func (f *Function) Unplug() {
	all, p := f.parent.functions, f.Ports[1]
	all.bySlot[f.slot], all.list = nil, slices.DeleteFunc(all.list, func(other *Function) bool { return other == f })
	f.stop()
	f.fail("the virtual function was taken from its host")
	f.function = nil
	wasActive := p.State == link.Active
	if p.State = link.Down; wasActive {
		p.Announce(node.BecameInactive)
	}
}

// numbers returns the range of the adapter's QP numbers.
func (a *Adapter) numbers() (first, last uint32) {
	if a.function == nil {
		return firstQPN, virtualQPN - 1
	}
	base := uint32(virtualQPN | a.function.slot<<slotShift)
	return base + firstQPN, base + 1<<slotShift - 2
}

// receive gives t to the virtual function that it is for, and reports whether there is one.
func (all *functions) receive(p *node.Port, t *link.Train) bool {
	var f *Function
	switch {
	case t.IsRaw() || t.VL == wire.VL15:
	case t.DLID.IsMulticast():
		for _, f := range all.list {
			if f.trunk == p && f.groups[t.DGID] != nil {
				f.take(t.Clone())
			}
		}
	case !p.HasLID(t.DLID):
	case t.HasGRH():
		f = all.withGID(t.DGID)
	case t.DestQP&virtualQPN != 0:
		f = all.bySlot[t.DestQP>>slotShift&MaxSlot]
	}
	if t.DestQP == wire.QP1 && !t.IsRaw() && p.HasLID(t.DLID) {
		f = all.ownerOfMAD(t, f)
	}
	if f == nil || f.trunk != p {
		return false
	}
	f.take(t)
	return true
}

func (all *functions) withGID(gid wire.GID) *Function {
	for _, f := range all.list {
		if f.Ports[1].GUID(0) == gid.GUID() {
			return f
		}
	}
	return nil
}

func (f *Function) take(t *link.Train) {
	p := f.Ports[1]
	countPackets(p, link.RcvPackets, link.RcvData, t)
	f.Receive(&p.Port, t)
}

// countPackets counts t at a virtual port, which has no link to do so.
func countPackets(p *node.Port, packets, data link.Counter, t *link.Train) {
	p.Counters[packets] += uint64(t.Count)
	p.Counters[data] += uint64(t.WireLen()-wire.VCRCLen*t.Count) / 4
}
