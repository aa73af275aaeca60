//go:build linux

package netdev

import (
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/ulp/netqp"
)

// maxOutbox bounds the packets that wait to be given to one interface.
const maxOutbox = 1024

// An Engine is the fabric's lock. Leave runs all that was set off.
type Engine interface {
	Enter()
	Leave()
}

// A Pump moves packets between a fabric and its devices.
//
// A packet is read, crosses the fabric and is written to the far interface by one
// goroutine, with no hand-off. Writing runs the kernel's whole receive path, so it
// waits until the fabric is unlocked.
type Pump struct {
	Engine Engine
	writes deferred.Queue
}

func (p *Pump) run(input func(*netqp.Packet), packets []*netqp.Packet) {
	p.writes.Hold()
	p.Engine.Enter()
	for _, packet := range packets {
		input(packet)
	}
	p.Engine.Leave()
	p.writes.Release()
}

// Deliver gives a packet to the kernel, soon. It may be called with the fabric's lock.
func (d *Device) Deliver(packet *netqp.Packet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.outbox) == maxOutbox {
		packet.Free()
		return
	}
	if d.outbox = append(d.outbox, packet); len(d.outbox) == 1 {
		d.pump.writes.Schedule(&d.writer)
	}
}

func (d *Device) flush() {
	d.mu.Lock()
	batch := d.outbox
	d.outbox = d.spare
	d.mu.Unlock()
	d.write(batch)
	clear(batch)
	d.spare = batch[:0]
}
