//go:build linux

package uverbs

import (
	"sync"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/linux/supervisor"
)

// The poller keeps one of Go's processors while it spins or naps.
var reserveForPoller = sync.OnceFunc(supervisor.ReserveProcessor)

// Poll has the fabric's poller watch some doorbells.
func (d *Driver) Poll(doorbells fabric.Doorbells) {
	reserveForPoller()
	d.Fabric.Poll(doorbells)
}

// Cookie returns the address of the program's struct ibv_qp.
func (q *QP) Cookie() uint64 { return q.cookie }

// finishPosted sends what has been posted, and waits for the copies that this has started, which
// the poller may be running. It comes before objects are taken away, so that a short message
// which was posted just before still leaves, as it would on hardware.
func (c *Context) finishPosted() {
	c.rings.CatchUp()
	c.Fabric.Enter()
	copied := c.queuedCopies()
	c.Fabric.Leave()
	if copied != nil {
		<-copied
	}
}
