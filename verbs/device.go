package verbs

import (
	"context"
	"errors"
	"net/netip"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/host"
)

var (
	// ErrClosed is returned for an object that has been closed, or whose fabric has.
	ErrClosed = host.ErrClosed
	// ErrQueueFull is returned by a post to a queue that has no room.
	ErrQueueFull = errors.New("the work queue is full")
)

// The embedded fields by which softib's own packages reach inside these types.
type (
	hiddenDevice = host.Hidden[host.Attachment]
	hiddenCQ     = host.Hidden[host.CQ]
	hiddenQP     = host.Hidden[host.QP]
)

// A GID is the global address of a port, or the name of a multicast group.
type GID [16]byte

// String returns g in the form of an IPv6 address.
func (g GID) String() string { return netip.AddrFrom16(g).String() }

// A Device is an open channel adapter.
type Device struct {
	hiddenDevice
	at     host.Attachment
	fabric *fabric.Fabric
	cqs    host.Scope // closed after the QPs that use them

	events   []Event
	newEvent fabric.Signal
}

// Attach opens a device for softib's own packages, which hold the fabric's lock. Others call Open of package softib.
func Attach(dir *host.Directory, a *adapter.Adapter, parent *host.Scope) *Device {
	d := &Device{at: host.Attachment{Directory: dir, Adapter: a}, fabric: dir.Fabric}
	d.hiddenDevice = host.Hide(&d.at)
	stop := a.Subscribe(func(e adapter.Event) { d.raise(Event{Type: EventType(e.Type), Port: e.Port}) })
	d.at.Scope.Open(parent, func() {
		stop()
		_ = d.cqs.Close() // only this closes it
		d.newEvent.Wake()
	})
	return d
}

// Host returns the name of the host that the device is in.
func (d *Device) Host() string { return d.at.Adapter.Info.Host }

// Name returns the device's name on its host, such as "softib0".
func (d *Device) Name() string { return d.at.Adapter.Info.Device }

// GUID returns the node GUID.
func (d *Device) GUID() uint64 { return uint64(d.at.Adapter.GUID) }

// Close closes the device and all that was made from it.
func (d *Device) Close() error { return d.close(&d.at.Scope) }

// close closes a scope, and returns when the adapter has let go of its memory.
func (d *Device) close(s *host.Scope) error {
	d.fabric.Enter()
	defer d.fabric.Leave()
	err := s.Close()
	if d.at.Adapter.Copying() && !d.fabric.IsVirtual() {
		var copied fabric.Signal
		d.at.Adapter.AfterCopies(copied.Wake)
		_ = d.fabric.Wait(context.Background(), &copied, clock.Never) // a closed fabric copies nothing more
	}
	return err
}

// within calls f with the fabric locked, unless s is closed.
func (d *Device) within(s *host.Scope, f func() error) error {
	d.fabric.Enter()
	defer d.fabric.Leave()
	if s.Closed() {
		return ErrClosed
	}
	return f()
}

// PortInfo describes a port at one moment.
type PortInfo struct {
	// Number counts from 1.
	Number int
	// Active is set if the port can carry data.
	Active bool
	// LID is the first of the port's 2^LMC local addresses.
	LID uint16
	LMC uint8
	GID GID
	// MTU is in bytes.
	MTU int
	// PKeys are the partitions that the port is in. A key's top bit marks a full member.
	PKeys []uint16
}

// Ports describes the device's ports, from port 1 on.
func (d *Device) Ports() []PortInfo {
	d.fabric.Enter()
	defer d.fabric.Leave()
	var ports []PortInfo
	for _, p := range d.at.Adapter.Ports[1:] {
		info := PortInfo{
			Number: p.Number, Active: p.State == link.Active, LID: uint16(p.LID), LMC: p.LMC,
			GID: GID(p.GID(0)), MTU: p.NeighborMTU.Bytes(),
		}
		for i := range node.PKeyCapacity {
			if key := p.PKey(i); key.Base() != 0 {
				info.PKeys = append(info.PKeys, uint16(key))
			}
		}
		ports = append(ports, info)
	}
	return ports
}
