//go:build linux

package netdev

import (
	"github.com/softib/softib/internal/ulp/netqp"
)

// maxOutbox bounds the packets that wait to be given to one interface.
const maxOutbox = 1024

// Deliver gives a packet to the kernel, soon. Any lock may be held: writing runs the kernel's whole
// receive path, so it is a deferred task.
func (d *Device) Deliver(packet *netqp.Packet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.outbox) == maxOutbox {
		packet.Free()
		return
	}
	if d.outbox = append(d.outbox, packet); len(d.outbox) == 1 {
		d.tasks.Schedule(&d.writer)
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
