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
				return d.open(a, file.Memory()), nil
			},
		},
	})
}

// A context is an open device, and all that the program has made through it.
// The fabric's lock guards it.
type context struct {
	*Driver
	adapter *adapter.Adapter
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
	c := &context{Driver: d, adapter: a, arena: arena{fd: memory, free: map[int][]extent{}}, byKey: map[uint32]*region{}}
	c.pds.kind, c.regions.kind, c.windows.kind = "protection domain", "memory region", "memory window"
	c.ahs.kind, c.cqs.kind, c.srqs.kind, c.qps.kind = "address handle", "CQ", "SRQ", "QP"
	c.failed.timer.Fire = c.flushLateReceives
	return c
}

// Read implements supervisor.File.
func (*context) Read(*supervisor.Call, uint64, int) (int, error) { return 0, unix.EINVAL }

// Close implements supervisor.File. Each kind of object goes before those that it
// uses, so none is refused.
func (c *context) Close() {
	c.Fabric.Enter()
	if c.unsubscribe != nil {
		c.unsubscribe()
	}
	c.adapter.Env.Clock.Stop(&c.failed.timer)
	for q := range c.qps.all() {
		q.DetachAll()
		_ = q.Destroy()
		q.strict.stop()
	}
	for w := range c.windows.all() {
		w.Dealloc()
	}
	for r := range c.regions.all() {
		_ = c.deregister(r)
	}
	for ah := range c.ahs.all() {
		ah.Destroy()
	}
	for s := range c.srqs.all() {
		_ = s.Destroy()
	}
	for cq := range c.cqs.all() {
		_ = cq.Destroy()
	}
	for pd := range c.pds.all() {
		_ = pd.Dealloc()
	}
	c.Fabric.Leave()
	c.arena.close()
}
