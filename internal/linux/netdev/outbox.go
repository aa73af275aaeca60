//go:build linux

package netdev

import (
	"github.com/softib/softib/internal/ulp/netqp"
)

// Deliver gives a packet to the kernel, soon. Any lock may be held: writing runs the kernel's whole
// receive path, so it is a deferred task. If too many packets are waiting, it returns false and the caller keeps this one.
func (d *Device) Deliver(packet *netqp.Packet) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.outbox) == netqp.MaxWaiting {
		return false
	}
	if d.outbox = append(d.outbox, packet); len(d.outbox) == 1 && !d.held {
		d.tasks.Schedule(&d.writer)
	}
	return true
}

// Hold keeps delivered packets from the kernel until Release. It must come before the first Deliver.
func (d *Device) Hold() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.held = true
}

// Release ends a Hold, if there is one.
func (d *Device) Release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.held && len(d.outbox) > 0 {
		d.tasks.Schedule(&d.writer)
	}
	d.held = false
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
