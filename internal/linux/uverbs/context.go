//go:build linux

package uverbs

import (
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/nldev"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/sysfs"
	"github.com/softib/softib/internal/linux/vfs"
	"github.com/softib/softib/internal/record"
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
	// AfterUnlock has a function called once the lock is given up.
	AfterUnlock(func())
	// Poll has the poller watch some doorbells, until StopPolling. ExpectDoorbell keeps it from sleeping long.
	Poll(fabric.Doorbells)
	StopPolling(fabric.Doorbells)
	ExpectDoorbell()
	// ShouldPoll reports whether doorbells that come a gap apart are worth a try at polling.
	ShouldPoll(gap time.Duration, pattern fabric.Pattern) bool
	HasCoreForPoller() bool
	IsAmongYielders() bool
	// Throttle may make a sender sleep for a moment. It is called without the lock.
	Throttle(sender interface{ Behind() bool })
}

// A Driver serves the adapters of one host.
type Driver struct {
	Fabric Fabric
	// Strictness should be the same for all hosts of a fabric.
	Strictness *Strictness
	// Recorder is nil unless programs are recorded.
	Recorder *record.Recorder

	// open has the open devices, oldest first.
	open []*Context
	// locked is the memory that hardware would pin for each process, in a strict fabric.
	locked map[*supervisor.Process]lockAccount
	// queues finds a strict fabric's QPs, SRQs and CQs by their structures in programs.
	queues map[structure]any
	// domains holds the XRC domains that were opened by a file.
	domains map[domainKey]*sharedDomain
	// deviceMemoryUsed counts the bytes that programs hold of each adapter's own.
	deviceMemoryUsed map[*adapter.Adapter]uint64
	// adapters are in the order of their devices.
	adapters []*adapter.Adapter
	recorded recordedPrograms
}

// Mount gives a host the device file of one of its adapters, and returns the adapter as netlink describes it.
func (d *Driver) Mount(root vfs.Overlay, device *sysfs.Device, a *adapter.Adapter, p *Provider) *nldev.Device {
	if a.Env.Strict {
		p = p.forStrictFabric()
	}
	d.adapters = append(d.adapters, a)
	name, minor := "uverbs"+strconv.Itoa(device.Index), firstMinor+uint32(device.Index)
	root.Dir("/sys/class/" + class)["abi_version"] = vfs.Line("%d", abi.IB_USER_VERBS_ABI_VERSION)
	device.AddCharDevice(sysfs.CharDevice{
		Class: class, Name: name, Major: major, Minor: minor,
		Files: vfs.Entries{"abi_version": vfs.Line("%d", p.ABIVersion)},
		Node: supervisor.Device{
			Major: major, Minor: minor, Mappable: true,
			Open: func(call *supervisor.Call, file *supervisor.Descriptor) (supervisor.File, error) {
				c := d.Open(a, p, file, file.Memory())
				c.program = d.record(call.Process, a.Info.Host)
				return d.remember(c, call.Process), nil
			},
		},
	})
	return &nldev.Device{
		Adapter: a, Capabilities: capabilities | p.Capabilities, DriverID: p.DriverID,
		Verbs: nldev.CharDevice{Name: name, Major: major, Minor: minor, ABIVersion: p.ABIVersion},
	}
}

// A Context is an open device, and all that the program has made through it.
// The fabric's lock guards it.
type Context struct {
	*Driver
	Adapter *adapter.Adapter
	File    *supervisor.Descriptor

	// opener is the process that opened the device.
	opener *supervisor.Process
	// program is nil unless that process is recorded.
	program *record.Program
	// memory is our descriptor of the file that the program's mmap reaches.
	memory   int
	provider *Provider
	rings    Rings
	failed   failedQPs
	mapLimit mapLimit
	// comparedWhole counts the bytes of send buffers that a strict fabric has watched whole.
	comparedWhole uint64
	strict        strictContext

	// async is nil until the program has asked for its context.
	async eventPipe
	// unclaimedAsyncFD is one more than the program's end of async, until the program has asked for that.
	unclaimedAsyncFD atomic.Int32
	unsubscribe      func()
	imports          []*importedEvents

	pds     table[adapter.PD]
	regions table[region]
	windows table[adapter.Window]
	ahs     table[adapter.AH]
	cqs     table[CQ]
	srqs    table[SRQ]
	qps     table[QP]
	xrcds   table[xrcDomain]
	// byKey finds the regions.
	byKey          map[uint32]*region
	deviceMemories table[deviceMemory]
	indirectKeys   table[adapter.IndirectKey]
}

// Open returns a context whose rings may be in the file memory.
func (d *Driver) Open(a *adapter.Adapter, p *Provider, file *supervisor.Descriptor, memory int) *Context {
	c := &Context{Driver: d, Adapter: a, File: file, memory: memory, provider: p, byKey: map[uint32]*region{}}
	c.pds.kind, c.regions.kind, c.windows.kind = "protection domain", "memory region", "memory window"
	c.ahs.kind, c.cqs.kind, c.srqs.kind, c.qps.kind = "address handle", "CQ", "SRQ", "QP"
	c.xrcds.kind = "XRC domain"
	c.deviceMemories.kind, c.indirectKeys.kind = "device memory", "indirect key"
	c.failed.timer.Fire = c.flushLateReceives
	c.rings = p.Open(c, memory)
	return c
}

// Rings returns the provider's part of c.
func (c *Context) Rings() Rings { return c.rings }

// Write implements supervisor.File.
func (c *Context) Write(call *supervisor.Call, addr uint64, size int) (int, error) {
	return c.rings.Write(call, addr, size)
}

// Anticipate implements supervisor.Doorbell.
func (c *Context) Anticipate() { c.rings.Anticipate() }

// Map implements supervisor.Mapper.
func (c *Context) Map(call *supervisor.Call, offset int64, size int) (int, error) {
	return c.rings.Map(call, offset, size)
}

// Read implements supervisor.File.
func (*Context) Read(*supervisor.Call, uint64, int) (int, error) { return 0, unix.EINVAL }

// openAsyncPipe opens the descriptor of asynchronous events. A child inherits it with the
// device's, so its last close tells us when a child that never closed the device has ended.
func openAsyncPipe(c *Context, cmd *Command) (err error) {
	cmd.pipe, cmd.pipeFD, err = cmd.NewPipe(func() { go c.File.RevokeIfClosed() })
	return err
}

// Close implements supervisor.File.
func (c *Context) Close() {
	c.checkEnd()
	c.finishPosted()
	c.Fabric.Enter()
	c.destroyAll()
	c.forget(c)
	c.Fabric.Leave()
	c.rings.Close()
}

// Mapped implements supervisor.Revocable.
func (c *Context) Mapped() bool {
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	return c.cqs.count() > 0 || c.srqs.count() > 0 || c.deviceMemories.count() > 0 // each QP has a CQ
}

// Revoke implements supervisor.Revocable. When it returns, no request touches the context's regions.
func (c *Context) Revoke() {
	c.checkEnd()
	c.finishPosted()
	c.Fabric.Enter()
	c.destroyAll()
	copied := c.queuedCopies()
	c.Fabric.Leave()
	if copied != nil {
		<-copied
	}
}

// destroyAll destroys each kind of object before the kinds that it uses, so none is refused.
func (c *Context) destroyAll() {
	if c.unsubscribe != nil {
		c.unsubscribe()
		c.unsubscribe = nil
	}
	c.Adapter.Env.Clock.Stop(&c.failed.timer)
	for q := range c.qps.drain() {
		q.DetachAll()
		_ = q.destroy()
		q.release()
	}
	for k := range c.indirectKeys.drain() {
		k.Destroy()
	}
	for w := range c.windows.drain() {
		w.Dealloc()
	}
	for r := range c.regions.drain() {
		_ = c.deregister(r)
	}
	for m := range c.deviceMemories.drain() {
		_ = c.releaseDeviceMemory(m)
	}
	for ah := range c.ahs.drain() {
		ah.Destroy()
	}
	for s := range c.srqs.drain() {
		_ = s.Destroy()
		s.release()
	}
	for d := range c.xrcds.drain() {
		_ = c.closeDomain(d)
	}
	for cq := range c.cqs.drain() {
		_ = cq.Destroy()
		cq.release()
	}
	for pd := range c.pds.drain() {
		_ = pd.Dealloc()
	}
}
