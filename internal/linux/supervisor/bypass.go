//go:build linux

package supervisor

import (
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Bypass lets a program write to a Mappable device with no trap. The bytes land in the
// device's file, where the driver reads them.
//
// It is for a library that keeps the device's number in a known place, and reads it for each call.
// The program gets a second descriptor, in the part of the window where all calls but write are
// trapped. Begin and End store one number or the other in that place.
//
// A write can still use the second number after End: a thread may have read it just before, and a
// forked child has a copy of its own. inotify reports such a write, so that none goes unnoticed.
//
// The driver calls one method at a time.
type Bypass struct {
	device  *Descriptor
	process *Process
	// place is the address of the int that holds the number. The two numbers differ only in its first byte.
	place         uint64
	first, second int
	// file shares its offset with the second descriptor. Neither holds the lock that delays the last close.
	file int
	late func()

	// inUse is set from Begin until the program makes a call that shows it has the first number again.
	inUse atomic.Bool
	// ended is set once the program has given up a descriptor, after which it may free the place. It needs process.mu.
	ended bool
}

var errNoBypass = errors.New("the device's writes must be trapped")

// vacated is a descriptor of /dev/null. We cannot close a program's descriptor, so we put this
// in its place, and use the number again.
var vacated = &occupant{}

// NewBypass is called while serving a write. Place must hold the number that the caller has
// written to. Late is called, with no lock, after writes that bypass the trap outside Begin and End.
func (c *Call) NewBypass(place uint64, late func()) (_ *Bypass, err error) {
	d := c.written
	if d == nil || d.bypass.Load() != nil || !d.sup.closes.isWatched(d) {
		return nil, errNoBypass
	}
	b := &Bypass{device: d, process: c.Process, place: place, first: c.intArg(0), late: late}
	numbers := d.sup.window.bypasses()
	if !b.holds(c.Thread, b.first) || b.first>>8 != numbers.Start>>8 {
		return nil, errNoBypass
	}
	if b.file, err = reopen(d.backing, unix.O_RDWR); err != nil {
		return nil, err
	}
	if b.second, err = c.placeIn(b.file, &occupant{device: d}, true, numbers); err != nil || b.second < 0 {
		unix.Close(b.file)
		return nil, errNoBypass
	}
	d.bypass.Store(b)
	return b, nil
}

// holds reports whether the place, in a thread's memory, holds a number.
func (b *Bypass) holds(tid, number int) bool {
	var word [4]byte
	return copyFrom(tid, word[:], b.place) == 0 && int(binary.LittleEndian.Uint32(word[:])) == number
}

// change replaces one number with the other. It writes one byte, which a thread cannot see half done.
func (b *Bypass) change(tid, from, to int) bool {
	return b.holds(tid, from) && copyRange(unix.SYS_PROCESS_VM_WRITEV, tid, []byte{byte(to)}, b.place) == 0
}

// changeInOwner is change for the process that the bypass was made for. Its lock keeps an exec or a close from overtaking it.
func (b *Bypass) changeInOwner(from, to int) bool {
	p := b.process
	p.mu.Lock()
	defer p.mu.Unlock()
	return !b.ended && p.state.Load() == processLive && b.change(p.pid, from, to)
}

// MoveTo says where in the file the next write lands. Each write that has begun ends first.
func (b *Bypass) MoveTo(offset int64) {
	_, _ = unix.Seek(b.file, offset, io.SeekStart) // the file is open
}

// Begin has the program's writes bypass the trap, and reports whether it could. It is called while serving a write.
func (b *Bypass) Begin(c *Call) bool {
	// A limit on the size of files would end the program at its first write.
	var limit unix.Rlimit
	if c.Process != b.process || unix.Prlimit(c.Process.pid, unix.RLIMIT_FSIZE, nil, &limit) != nil || limit.Cur != unix.RLIM_INFINITY {
		return false
	}
	if b.inUse.Store(true); !b.changeInOwner(b.first, b.second) {
		return false
	}
	b.device.sup.closes.reportWrites(b.device, false)
	return true
}

// End undoes Begin. Each write that is not in the file when End returns is trapped, or followed by a call of late.
func (b *Bypass) End() {
	b.changeInOwner(b.second, b.first)
	b.device.sup.closes.reportWrites(b.device, true)
}

// afterCommand follows an ioctl, before which the driver must have called End. So what a command
// changes is followed by trapped writes, which can fail, in a forked child too.
func (b *Bypass) afterCommand(c *Call) {
	switch {
	case b == nil:
	case c.Process == b.process:
		b.inUse.Store(b.inUse.Load() && b.holds(c.Thread, b.second))
	case c.intArg(0) == b.second:
		b.change(c.Thread, b.second, b.first)
	}
}

// closing comes before the caller closes or replaces descriptor fd. If that is the number which the
// library has, the other descriptor goes too, since the library does not know of it.
func (b *Bypass) closing(c *Call, fd int) {
	if b == nil || fd != b.first && fd != b.second {
		return
	}
	libraryHasSecond := b.holds(c.Thread, b.second)
	if p := b.process; c.Process == p {
		p.mu.Lock()
		b.ended, libraryHasSecond = true, b.inUse.Load()
		p.mu.Unlock()
	}
	other := b.first + b.second - fd
	if (fd == b.first || libraryHasSecond) && b.device.isAt(c.Thread, other) {
		if null, err := unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			if c.addAt(null, other, true) == nil {
				c.slot(other).Store(vacated)
			}
			unix.Close(null)
		}
	}
}

// usual returns the descriptor to copy in place of fd, so that the copy keeps the device open.
func (b *Bypass) usual(fd int) int {
	if b != nil && fd == b.second {
		return b.first
	}
	return fd
}

// noteWrite calls late, if d has a bypass.
func (d *Descriptor) noteWrite() {
	if b := d.bypass.Load(); b != nil && d.users.hold() {
		b.late()
		d.release()
	}
}
