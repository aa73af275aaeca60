//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// The low part of the window ends where select(2) does.
	lowSlots, lowEnd = deviceSlots + 32, 1024
	// Devices get its highest numbers. On the rest a write is not trapped: see Bypass.
	deviceSlots = 128
	// The high part is for programs that have filled the low.
	highSlots, highEnd = 1024, 16384
)

// The window is the descriptor numbers on which calls are trapped. The kernel gives
// out the lowest free number, so an ordinary descriptor is seldom there; one that is
// works as usual, only slower.
type window struct {
	Low, High span
	// Ports has the filter trap the calls that give or ask for a socket's address.
	Ports bool
	// Diverts has it trap the calls about a socket's name and options, whatever the number.
	Diverts bool
	// Brk has it trap brk, which is safe only if signals can be kept from failing that call.
	Brk bool
	// Strict has it trap the calls that discard or protect pages.
	Strict bool
}

// A span is the numbers from Start up to End.
type span struct{ Start, End int }

// newWindow fits the window under the limit that programs inherit from us.
func newWindow() window {
	limit := unix.Rlimit{Max: lowEnd}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // on failure, the value above is used
	top := int(min(limit.Max, highEnd))
	low := min(top, lowEnd)
	return window{Low: span{max(low-lowSlots, low/2), low}, High: span{max(top-highSlots, low), top}, Brk: canTrace()}
}

// bypasses returns the numbers on which a write is not trapped. There are none under a very low limit.
func (w window) bypasses() span { return span{w.Low.Start, max(w.Low.Start, w.Low.End-deviceSlots)} }

// devices returns the rest of the window.
func (w window) devices() window {
	w.Low.Start = w.bypasses().End
	return w
}

// index returns fd's place in a slots, or -1 if it is outside the window.
func (w window) index(fd int) int {
	switch {
	case w.Low.Start <= fd && fd < w.Low.End:
		return fd - w.Low.Start
	case w.High.Start <= fd && fd < w.High.End:
		return lowSlots + fd - w.High.Start
	}
	return -1
}

// named returns the numbers just below the window's, on which only the calls about a socket's name and options are trapped.
func (w window) named() window {
	below := func(s span, least int) span { return span{max(2*s.Start-s.End, least), s.Start} }
	return window{Low: below(w.Low, w.Low.Start/2), High: below(w.High, w.Low.End)}
}

// slots remembers what one process has in the window, so that a doorbell need not
// ask the kernel. We see every call that empties or replaces a slot. Nil is unknown.
type slots [lowSlots + highSlots]atomic.Pointer[occupant]

// An occupant is a device, a virtual file, or with neither an ordinary descriptor.
type occupant struct {
	device *Descriptor
	file   *attribute
	// netlink marks an ordinary descriptor that is a netlink socket.
	netlink bool
}

var ordinary = &occupant{}

func (s *slots) forgetAll() {
	for i := range s {
		if s[i].Load() != nil {
			s[i].Store(nil)
		}
	}
}

// slot returns where the occupant of fd is remembered, or nil.
func (c *Call) slot(fd int) *atomic.Pointer[occupant] {
	i := c.session.host.sup.window.index(fd)
	if i < 0 || !c.identify() {
		return nil
	}
	return &c.Process.slots[i]
}

// occupant returns what the caller has at fd.
func (c *Call) occupant(fd int) *occupant {
	slot := c.slot(fd)
	if slot == nil && c.session.host.sup.window.index(fd) < 0 {
		return ordinary
	}
	if slot == nil { // we have no Process for the caller, so nothing is remembered
		slot = new(atomic.Pointer[occupant])
	}
	if o := slot.Load(); o != nil && (o.device == nil || !o.device.closedByPrograms.Load()) {
		return o
	}
	target, ok := c.linkOf(fd)
	if !ok {
		return ordinary
	}
	o := &occupant{file: c.session.host.attributeNamed(target), netlink: c.isNetlink(fd, target)}
	if o.file == nil {
		o.device, _ = c.objectAt(fd).(*Descriptor)
	}
	slot.Store(o)
	return o
}

// placeNamed is place for a socket, whose reads and writes need not come to us.
func (c *Call) placeNamed(fd int, cloexec bool) (int, error) {
	s := c.session
	s.placing.Lock()
	w := s.host.sup.window.named()
	for _, part := range []span{w.Low, w.High} {
		for n := part.End - 1; n >= part.Start; n-- {
			if !c.taken(n) {
				defer s.placing.Unlock()
				return n, c.addAt(fd, n, cloexec)
			}
		}
	}
	s.placing.Unlock()
	return c.place(fd, ordinary, cloexec)
}

// place gives the caller a copy of our descriptor at a free number in the window.
func (c *Call) place(fd int, o *occupant, cloexec bool) (int, error) {
	if !c.identify() {
		return 0, unix.ENFILE
	}
	w := c.session.host.sup.window.devices()
	if n, err := c.placeIn(fd, o, cloexec, w.Low, w.High); n >= 0 {
		o.device.noteNumber(n)
		return n, err
	}
	return 0, c.lacks(shortage{fmt.Sprintf("its descriptors %d to %d and %d to %d, where devices go, are all in use", w.Low.Start, w.Low.End-1, w.High.Start, w.High.End-1), unix.EMFILE})
}

// placeIn is place within some parts of the window. It returns -1 if they are full.
func (c *Call) placeIn(fd int, o *occupant, cloexec bool, parts ...span) (int, error) {
	c.session.placing.Lock()
	defer c.session.placing.Unlock()
	for _, part := range parts {
		for n := part.End - 1; n >= part.Start; n-- {
			slot := c.slot(n)
			if old := slot.Load(); old != vacated && (old != nil || c.taken(n)) {
				continue
			}
			if err := c.addAt(fd, n, cloexec); err != nil {
				return 0, err
			}
			slot.Store(o)
			return n, nil
		}
	}
	return -1, nil
}

func (c *Call) taken(fd int) bool {
	var st unix.Stat_t
	return !errors.Is(unix.Lstat(fdPath(c.Thread, fd), &st), unix.ENOENT)
}

// addAt installs fd at the number target. If that is above the caller's soft limit, it raises the limit for a moment.
func (c *Call) addAt(fd, target int, cloexec bool) error {
	_, err := c.session.listener.add(c.id, fd, target, cloexec)
	if !errors.Is(err, unix.EBADF) {
		return err
	}
	var own unix.Rlimit
	need := uint64(target) + 1
	if unix.Prlimit(c.Process.pid, unix.RLIMIT_NOFILE, nil, &own) != nil ||
		unix.Prlimit(c.Process.pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: need, Max: max(need, own.Max)}, nil) != nil {
		return c.lacks(shortage{fmt.Sprintf("a device needs descriptor %d, which is above the hard limit that the program has set", target), unix.EMFILE})
	}
	_, err = c.session.listener.add(c.id, fd, target, cloexec)
	return errors.Join(err, unix.Prlimit(c.Process.pid, unix.RLIMIT_NOFILE, &own, nil))
}
