//go:build linux

package supervisor

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/why"
)

// maxTransfer is the most that one read or write moves, as in Linux.
const maxTransfer = 0x7ffff000

// The ioctls that the kernel serves for every file.
const (
	fionbio  = 0x5421
	fionclex = 0x5450
	fioclex  = 0x5451
)

// A method makes a call of a File.
type method func(File, *Call) (int, error)

func readMethod(f File, c *Call) (int, error) {
	return f.Read(c, c.arg(1), int(min(c.arg(2), maxTransfer)))
}

func writeMethod(f File, c *Call) (int, error) {
	return f.Write(c, c.arg(1), int(min(c.arg(2), maxTransfer)))
}

func ioctlMethod(f File, c *Call) (int, error) { return f.Ioctl(c, uint32(c.arg(1)), c.arg(2)) }

// invoke serves a call on a device. It is the doorbell's path, and does not allocate.
func (c *Call) invoke(d *Descriptor, m method) reply {
	if !c.identify() {
		return fail(unix.ENFILE)
	}
	if !d.users.hold() {
		return fail(unix.EBADF)
	}
	wakes := d.parked.wakes.Load()
	n, err := m(d.file, c)
	if err != nil && errors.Is(err, ErrWait) {
		if !nonblocking(c.Thread, c.intArg(0)) {
			return c.park(&d.parked, wakes, func(c *Call) (int, error) { return m(d.file, c) }, d.release)
		}
		err = unix.EAGAIN
	}
	d.release()
	return result(n, err)
}

func sysWrite(c *Call) reply {
	if d := c.occupant(c.intArg(0)).device; d != nil {
		c.written = d
		return c.invoke(d, writeMethod)
	}
	return sysOtherWrite(c)
}

// sysOtherWrite refuses to write what is ours.
func sysOtherWrite(c *Call) reply {
	switch o := c.occupant(c.intArg(0)); {
	case o.device != nil:
		return fail(unix.EINVAL)
	case o.file != nil:
		return fail(unix.EBADF)
	}
	return proceed
}

func sysRead(c *Call) reply {
	if d := c.occupant(c.intArg(0)).device; d != nil {
		return c.invoke(d, readMethod)
	}
	return sysOtherRead(c)
}

func sysOtherRead(c *Call) reply {
	fd := c.intArg(0)
	switch o := c.occupant(fd); {
	case o.device != nil:
		return fail(unix.EINVAL)
	case o.file != nil && !o.file.unread.Swap(false) && atStart(c.Thread, fd):
		c.refresh(o.file, fd)
	}
	return proceed
}

func sysPread(c *Call) reply {
	fd := c.intArg(0)
	switch o := c.occupant(fd); {
	case o.device != nil:
		return fail(unix.ESPIPE)
	case o.file != nil && c.arg(3) == 0:
		c.refresh(o.file, fd)
	}
	return proceed
}

func sysIoctl(c *Call) reply {
	d := c.occupant(c.intArg(0)).device
	if request := uint32(c.arg(1)); d == nil || request == fionbio || request == fionclex || request == fioclex {
		return proceed
	}
	d.ownMmaps.forget(c.Thread)
	defer d.bypass.Load().afterCommand(c)
	return c.invoke(d, ioctlMethod)
}

func sysClose(c *Call) reply {
	fd := c.intArg(0)
	c.closing(fd, fd)
	return c.vacate(fd)
}

// sysDupOnto serves dup2 and dup3. Calls on a device's copy outside the window do not come to
// us. The copy keeps the device open, as a shell's redirection needs, and writes to it fail.
func sysDupOnto(c *Call) reply {
	from, to := c.intArg(0), c.intArg(1)
	if c.session.host.sup.window.index(to) >= 0 || to < 0 {
		if d := c.occupant(to).device; d != nil && from != to {
			d.bypass.Load().closing(c, to)
		}
		return c.vacate(to)
	}
	o := c.occupant(from)
	d := o.device
	if d == nil || !d.users.hold() {
		return proceed
	}
	defer d.release()
	c.explain(why.Warning, "has copied %s to descriptor %d, where it stays open but takes no commands; use the descriptor that open returned", d.path, to)
	if d.device.Mappable {
		return proceed
	}
	readOnly, err := d.openBacking(unix.O_RDONLY | c.Flags(from)&unix.O_NONBLOCK)
	if err != nil {
		return fail(err)
	}
	defer unix.Close(readOnly)
	flags := 0
	if c.nr == unix.SYS_DUP3 {
		flags = c.intArg(2)
	}
	return result(c.install(readOnly, o, to, flags))
}

func (c *Call) vacate(fd int) reply {
	if slot := c.slot(fd); slot != nil {
		if o := slot.Swap(nil); o != nil && o.device != nil {
			c.session.justClosed.Store(o.device)
		}
	}
	return proceed
}

func sysCloseRange(c *Call) reply {
	if p := c.session.threads.existing(c.Thread); p != nil {
		if c.arg(2) == 0 { // the flags
			c.Process = p
			c.closing(int(uint32(c.arg(0))), int(uint32(c.arg(1))))
		}
		p.slots.forgetAll()
	}
	return proceed
}

func sysDup(c *Call) reply      { return c.duplicate(false) }
func sysDupAbove(c *Call) reply { return c.duplicate(c.intArg(1) == unix.F_DUPFD_CLOEXEC) }

// duplicate keeps a device's copy in the window, where it works.
func (c *Call) duplicate(cloexec bool) reply {
	fd := c.intArg(0)
	o := c.occupant(fd)
	if o.device == nil {
		return proceed
	}
	if !c.identify() {
		return fail(unix.ENFILE)
	}
	borrowed, err := o.device.borrow(c, fd)
	if err != nil {
		return fail(err)
	}
	defer unix.Close(borrowed)
	return result(c.place(borrowed, o, cloexec))
}
