//go:build linux

package uverbs

import (
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/sysfs"
	"github.com/softib/softib/internal/linux/vfs"
)

// The device numbers that Linux gives uverbs0.
const (
	major      = 231
	firstMinor = 192
)

const class = "infiniband_verbs"

// A Fabric is the engine's lock. Leave also does the work that has come up.
type Fabric interface {
	Enter()
	Leave()
	// Throttle may make a sender sleep for a moment. It is called without the lock.
	Throttle(sender interface{ Behind() bool })
}

// A Driver serves the adapters of one host.
type Driver struct {
	Fabric Fabric
	// Warn, if set, gets each warning of a strict fabric. The fabric is locked, so it must not block.
	Warn func(why.Event)

	// locked is the memory that hardware would pin for each process, in a strict fabric.
	locked map[*supervisor.Process]uint64
}

// Mount gives a host the device file of one of its adapters.
func (d *Driver) Mount(root vfs.Overlay, device *sysfs.Device, a *adapter.Adapter) {
	minor := firstMinor + uint32(device.Index)
	root.Dir("/sys/class/" + class)["abi_version"] = vfs.Line("%d", abi.IB_USER_VERBS_ABI_VERSION)
	device.AddCharDevice(sysfs.CharDevice{
		Class: class, Name: "uverbs" + strconv.Itoa(device.Index), Major: major, Minor: minor,
		Files: vfs.Entries{"abi_version": vfs.Line("%d", abi.RXE_UVERBS_ABI_VERSION)},
		Node: supervisor.Device{
			Major: major, Minor: minor, Mappable: true,
			Open: func(_ *supervisor.Call, file *supervisor.Descriptor) (supervisor.File, error) {
				c := d.open(a, file.Memory())
				c.file = file
				return c, nil
			},
		},
	})
}

// A context is an open device, and all that the program has made through it.
// The fabric's lock guards it.
type context struct {
	*Driver
	adapter *adapter.Adapter
	file    *supervisor.Descriptor
	arena   arena
	guesses guesses
	// rung is the QP of the latest doorbell.
	rung   *queuePair
	failed failedQPs

	doorbells uint
	footprint prefetch.Footprint

	// async is nil until the program has asked for its context.
	async       eventPipe
	unsubscribe func()

	pds     table[adapter.PD]
	regions table[region]
	windows table[adapter.Window]
	ahs     table[adapter.AH]
	cqs     table[completionQueue]
	srqs    table[sharedQueue]
	qps     table[queuePair]
	// live holds the QPs with no gaps, in no order.
	live []*queuePair
	// few is a copy of live that needs no lock, or nil if that is long.
	few atomic.Pointer[[]*queuePair]
	// byKey finds the regions, in a strict fabric.
	byKey map[uint32]*region
}

func (d *Driver) open(a *adapter.Adapter, memory int) *context {
	c := &context{Driver: d, adapter: a, arena: newArena(memory), byKey: map[uint32]*region{}}
	c.pds.kind, c.regions.kind, c.windows.kind = "protection domain", "memory region", "memory window"
	c.ahs.kind, c.cqs.kind, c.srqs.kind, c.qps.kind = "address handle", "CQ", "SRQ", "QP"
	c.failed.timer.Fire = c.flushLateReceives
	return c
}

// Read implements supervisor.File.
func (*context) Read(*supervisor.Call, uint64, int) (int, error) { return 0, unix.EINVAL }

// openAsyncPipe opens the descriptor of asynchronous events. A child inherits it with the
// device's, so its last close tells us when a child that never closed the device has ended.
func openAsyncPipe(c *context, io *ioctl) (err error) {
	io.pipe, io.pipeFD, err = io.NewPipe(func() { go c.file.RevokeIfClosed() })
	return err
}

// Close implements supervisor.File.
func (c *context) Close() {
	c.Fabric.Enter()
	c.destroyAll()
	c.Fabric.Leave()
	c.arena.close()
}

// Mapped implements supervisor.Revocable.
func (c *context) Mapped() bool {
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	return c.cqs.count() > 0 || c.srqs.count() > 0 // each QP has a CQ
}

// Revoke implements supervisor.Revocable. When it returns, no request touches the context's regions.
func (c *context) Revoke() {
	c.Fabric.Enter()
	c.destroyAll()
	copied := c.queuedCopies()
	c.Fabric.Leave()
	if copied != nil {
		<-copied
	}
}

// destroyAll destroys each kind of object before the kinds that it uses, so none is refused.
func (c *context) destroyAll() {
	if c.unsubscribe != nil {
		c.unsubscribe()
		c.unsubscribe = nil
	}
	c.adapter.Env.Clock.Stop(&c.failed.timer)
	for q := range c.qps.drain() {
		q.DetachAll()
		_ = q.Destroy()
		q.strict.stop()
		q.position = -1
	}
	for w := range c.windows.drain() {
		w.Dealloc()
	}
	for r := range c.regions.drain() {
		_ = c.deregister(r)
	}
	for ah := range c.ahs.drain() {
		ah.Destroy()
	}
	for s := range c.srqs.drain() {
		_ = s.Destroy()
	}
	for cq := range c.cqs.drain() {
		_ = cq.Destroy()
	}
	for pd := range c.pds.drain() {
		_ = pd.Dealloc()
	}
	c.live = nil
	c.listFew()
}
