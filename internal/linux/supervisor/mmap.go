//go:build linux

package supervisor

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/memmap"
)

// A driver can give different memory to each mmap of one offset; a memfd cannot. So we put
// another file in the place of the caller's descriptor, let the mmap run, and put the device
// back at that thread's next call. Meanwhile other calls on that number still reach the device,
// because its slot in the window is unchanged.
//
// An mmap that we let run looks up its descriptor only when its thread next gets a core. If we changed
// the descriptor before that, it would map the wrong file. So each change first waits until the
// process's earlier mmaps show in its list of mappings.

// A Mapper is a Mappable device's File that chooses the memory of each mmap.
type Mapper interface {
	// Map returns a descriptor of the file to map at that offset, which the supervisor closes, or OwnMemory.
	Map(c *Call, offset int64, size int) (fd int, err error)
}

// OwnMemory is what a Mapper returns to mean Descriptor.Memory.
const OwnMemory = -1

// mmapPatience is how long a thread may take to run its mmap, while another waits to map.
const mmapPatience = 2 * time.Second

// An allowedMmap is one that we have let run, and that may not have run yet.
type allowedMmap struct {
	process  *Process
	thread   int
	file     inode
	offset   uint64
	deadline time.Time
}

func allowMmap(c *Call, file inode) allowedMmap {
	return allowedMmap{c.Process, c.Thread, file, c.arg(5), time.Now().Add(mmapPatience)}
}

// pending reports false once the mmap is seen to have run, or its thread has ended or has taken too long.
func (m allowedMmap) pending() bool {
	for mapping, err := range memmap.From(m.thread, 0) {
		if err != nil || mapping.Covers(m.file.dev, m.file.ino, m.offset) {
			return false
		}
	}
	return time.Now().Before(m.deadline)
}

// waitWhile sleeps until pending reports false.
func waitWhile(pending func() bool) {
	for pending() {
		time.Sleep(100 * time.Microsecond)
	}
}

// ownMmaps holds each thread's last mmap of a device's own memory.
type ownMmaps struct {
	mu       sync.Mutex
	byThread map[int]allowedMmap
}

func (all *ownMmaps) add(m allowedMmap) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byThread == nil {
		all.byThread = map[int]allowedMmap{}
	}
	all.byThread[m.thread] = m
}

// forget is for a thread that has made another call, which proves that its mmap has run. Its list of
// mappings may not prove that, because a program unmaps a page of the device when it frees what is there.
func (all *ownMmaps) forget(thread int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byThread, thread)
}

// pending reports whether another thread of the caller's process has an mmap that may not have run.
func (all *ownMmaps) pending(c *Call) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	for thread, m := range all.byThread {
		if m.process != c.Process {
			continue
		}
		if thread != c.Thread && m.pending() {
			return true
		}
		delete(all.byThread, thread)
	}
	return false
}

// A substitution is a descriptor of a program's that is, for a moment, not its device.
type substitution struct {
	allowedMmap
	fd int
	// device is the open file that belongs there.
	device int
	expiry *time.Timer
}

// substitutions has at most one for each process of a session.
type substitutions struct {
	// count spares the usual call the lock.
	count atomic.Int32
	mu    sync.Mutex
	of    map[*Process]*substitution
}

// sysMmap serves an mmap that may replace registered memory, or map a device.
func sysMmap(c *Call) reply {
	if c.arg(3)&unix.MAP_FIXED != 0 {
		sysUnmap("mmap with MAP_FIXED", memmap.Call.Mmap)(c)
	}
	return sysMapDevice(c)
}

// sysMapDevice serves an mmap whose descriptor is in the window.
func sysMapDevice(c *Call) reply {
	fd := c.intArg(4)
	d := c.occupant(fd).device
	if d == nil || c.arg(3)&unix.MAP_ANONYMOUS != 0 || !d.users.hold() {
		return proceed
	}
	defer d.release()
	mapper, ok := d.file.(Mapper)
	if !ok {
		return proceed
	}
	all := &c.session.substitutions
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.of[c.Process]; s != nil {
		waitWhile(s.pending)
		all.undo(c, s)
	}
	other, err := mapper.Map(c, int64(c.arg(5)), int(c.arg(1)))
	if err != nil {
		return fail(err)
	}
	if other == OwnMemory {
		d.ownMmaps.add(allowMmap(c, d.id))
		return proceed
	}
	defer unix.Close(other)
	waitWhile(func() bool { return d.ownMmaps.pending(c) })
	if err := all.begin(c, d, fd, other); err != nil {
		return fail(err)
	}
	return proceed
}

func (all *substitutions) begin(c *Call, d *Descriptor, fd, other int) error {
	file, err := inodeAt(ownPath(other))
	if err != nil {
		return err
	}
	s := &substitution{allowedMmap: allowMmap(c, file), fd: fd}
	if s.device, err = d.borrow(c, fd); err != nil {
		return err
	}
	if err := c.addAt(other, fd, true); err != nil {
		unix.Close(s.device)
		return err
	}
	if all.of == nil {
		all.of = map[*Process]*substitution{}
	}
	all.of[c.Process] = s
	all.count.Add(1)
	// The process may end before its next call. It may also be stopped for long, as under a debugger.
	s.expiry = time.AfterFunc(5*mmapPatience, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		switch {
		case all.of[s.process] != s:
		case !s.process.runs(0):
			all.forget(s)
		default:
			s.expiry.Reset(5 * mmapPatience)
		}
	})
	return nil
}

// undo puts the device back. The caller must be of the same process.
func (all *substitutions) undo(c *Call, s *substitution) {
	if id, err := inodeAt(fdPath(c.Thread, s.fd)); err == nil && id == s.file {
		_ = c.addAt(s.device, s.fd, true) // it fails only if the caller has been killed
	}
	all.forget(s)
}

func (all *substitutions) forget(s *substitution) {
	s.expiry.Stop()
	unix.Close(s.device)
	delete(all.of, s.process)
	all.count.Add(-1)
}

// afterMapping comes before each call. If the caller's last call was such an mmap, it puts the device back.
func (all *substitutions) afterMapping(c *Call) {
	if all.count.Load() == 0 {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.of[c.session.threads.existing(c.Thread)]; s != nil && s.thread == c.Thread {
		c.Process = s.process
		all.undo(c, s)
	}
}
