//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MemorySize is the size of the sparse file behind a Mappable device, unless RLIMIT_FSIZE is lower.
const MemorySize = 1 << 40

// Descriptor is the kernel's side of an open Device.
//
// What the program holds is a real file, so that mmap and poll need no help. For a
// Mappable device it is a memfd. For the others it is a pipe, with a byte in it while
// the device is ready. The program holds a lock on it until its last close and unmap.
type Descriptor struct {
	sup    *Supervisor
	device Device
	path   string
	file   File
	// doorbell is file, if that is a Doorbell.
	doorbell Doorbell
	id       inode
	// users has one reference for all programs together, and one for each call that runs or is parked.
	// File.Close is called when the last goes.
	users            references
	closedByPrograms atomic.Bool
	parked           waitList
	// watch is its inotify watch in Supervisor.closes.
	watch int

	// backing is our own descriptor of the real file.
	backing       int
	mu            sync.Mutex
	ready, closed bool
	// numbers are those that programs have been given for a Mappable device. See last_close.go.
	numbers   []int
	closeSeen atomic.Bool
	bypass    atomic.Pointer[Bypass]
	ownMmaps  ownMmaps
}

// SetReady says whether poll finds the descriptor readable; true also retries
// parked calls. It never blocks or calls back, so any lock may be held.
func (d *Descriptor) SetReady(ready bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.device.Mappable && !d.closed && ready != d.ready {
		trap := uintptr(unix.SYS_READ)
		if ready {
			trap = unix.SYS_WRITE
		}
		var token byte
		_, _, _ = unix.RawSyscall(trap, uintptr(d.backing), uintptr(unsafe.Pointer(&token)), 1) // it never blocks
	}
	d.ready = ready
	if ready {
		d.parked.wake()
	}
}

// Memory returns our descriptor of the memfd (sparse, of a fixed size) that the
// program's mmap reaches. It is open until File.Close returns.
func (d *Descriptor) Memory() int {
	if !d.device.Mappable {
		return -1
	}
	return d.backing
}

// openDevice serves open(2).
func (c *Call) openDevice(device Device, path string, flags int) reply {
	if !c.identify() {
		return fail(unix.ENFILE)
	}
	attempt := func(c *Call) (int, error) { return c.tryDevice(device, path, Trapped, flags) }
	opens := &c.session.host.sup.parkedOpens
	wakes := opens.wakes.Load()
	fd, err := attempt(c)
	if !errors.Is(err, ErrWait) {
		return result(fd, err)
	}
	if flags&unix.O_NONBLOCK != 0 {
		return fail(unix.EAGAIN)
	}
	return c.park(opens, wakes, attempt, func() {})
}

func (c *Call) tryDevice(device Device, path string, at, flags int) (int, error) {
	sup := c.session.host.sup
	if sup.devices.Load() >= maxOpenDevices {
		return 0, c.lacks(shortage{fmt.Sprintf("programs have %d devices open, which is the most", maxOpenDevices), unix.ENFILE})
	}
	d := &Descriptor{sup: sup, device: device, path: path, parked: waitList{retries: device.Retries}}
	theirs, err := d.makeBacking(flags & unix.O_NONBLOCK)
	if err != nil {
		return 0, err
	}
	defer unix.Close(theirs)
	if err = c.lacks(sup.checkRoom(theirs)); err == nil {
		d.id, err = inodeAt(ownPath(theirs))
	}
	if err == nil {
		d.file, err = device.Open(c, d)
	}
	if err != nil {
		d.closeBacking()
		return 0, err
	}
	d.doorbell, _ = d.file.(Doorbell)
	d.users.start()
	sup.devices.Add(1)
	sup.register(d.id, d)
	sup.closes.add(d)
	return c.install(theirs, &occupant{device: d}, at, flags)
}

// makeBacking makes the real file, and returns the program's descriptor of it.
func (d *Descriptor) makeBacking(flags int) (theirs int, err error) {
	if !d.device.Mappable {
		pipe, reader, err := newPipe()
		if err != nil {
			return 0, err
		}
		defer closeAll(reader, pipe.writer)
		pipe.resize(2 * os.Getpagesize()) // with one page, a ready device would not be writable
		if d.backing, err = pipe.reopen(unix.O_RDWR | unix.O_NONBLOCK); err != nil {
			return 0, err
		}
	} else {
		if d.backing, err = NewMemory(strings.TrimPrefix(d.path, "/"), memorySize()); err != nil {
			return 0, err
		}
	}
	if err == nil {
		theirs, err = d.openBacking(unix.O_RDWR | flags)
	}
	if err != nil {
		d.closeBacking()
	}
	return theirs, err
}

// NewMemory returns a sparse file in memory. Its size is fixed: if a program could shrink it, our own mappings of it would fault.
func NewMemory(name string, size int64) (fd int, err error) {
	if size > memorySize() {
		return 0, unix.EFBIG
	}
	if fd, err = unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING); err != nil {
		return 0, err
	}
	if err = unix.Ftruncate(fd, size); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, err
}

func memorySize() int64 {
	limit := unix.Rlimit{Cur: MemorySize}
	_ = unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) // on failure, the value above is used
	return int64(min(limit.Cur, MemorySize))
}

// openBacking opens the real file again, with the shared lock that tells closeWatch that it is in use.
func (d *Descriptor) openBacking(flags int) (int, error) {
	fd, err := reopen(d.backing, flags)
	if err != nil {
		return 0, err
	}
	if err := unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB); err != nil {
		unix.Close(fd)
		return 0, err
	}
	// Outside the window, a write would reach the file itself. At the end of a memfd, it fails.
	_, _ = unix.Seek(fd, 0, io.SeekEnd) // a pipe has no offset
	return fd, nil
}

func (d *Descriptor) closeBacking() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	unix.Close(d.backing)
	if b := d.bypass.Load(); b != nil {
		unix.Close(b.file)
	}
}

// borrow returns a copy of the caller's descriptor fd. Containers often forbid that. Then it
// opens the real file again, so the copy does not share O_NONBLOCK with the original.
func (d *Descriptor) borrow(c *Call, fd int) (int, error) {
	if borrowed, err := copyDescriptor(c.Process.pid, d.bypass.Load().usual(fd)); err == nil {
		return borrowed, nil
	}
	if !d.users.hold() {
		return 0, unix.EBADF
	}
	defer d.release()
	if nonblocking(c.Thread, fd) {
		return d.openBacking(unix.O_RDWR | unix.O_NONBLOCK)
	}
	return d.openBacking(unix.O_RDWR)
}

func (d *Descriptor) release() {
	if !d.users.drop() {
		return
	}
	d.file.Close()
	d.closeBacking()
	d.sup.devices.Add(-1)
	d.sup.lastClose.fire()
	d.sup.parkedOpens.wake()
}
