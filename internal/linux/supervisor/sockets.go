//go:build linux

package supervisor

import (
	"bytes"
	"errors"
	"os"
	"strconv"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// A Socket serves the socket calls that name it: Call.Number says which. A File that is a Socket
// may return ErrWait.
type Socket interface {
	Serve(c *Call) (int, error)
}

// ErrProceed lets the kernel carry out a socket call.
var ErrProceed = errors.New("the call is the kernel's")

// The families that Linux lacks or seldom has, whose sockets we make.
const (
	FamilyRDS = 21
	FamilySDP = 27
	// FamilySDP6 also stood for RDS, before that had a number of its own.
	FamilySDP6 = 28
)

// ServeSockets gives s the host's calls of socket(2) for our families and for RDMA netlink and, from programs that were
// started with Command.Divert, each connect and listen that names no Socket.
func (h *Host) ServeSockets(s Socket) { h.sockets = s }

func ifDiverting(w window, otherwise uint8) []bpf.Instruction { return holdsIf(w.Diverts, otherwise) }

// holdsIf compiles a condition whose outcome is known already.
func holdsIf(known bool, otherwise uint8) []bpf.Instruction {
	if known {
		return nil
	}
	return []bpf.Instruction{bpf.Jump{Skip: uint32(otherwise)}}
}

func socketTraps() []trap {
	onWindow := inWindow(0)
	onNamed := func(w window, otherwise uint8) []bpf.Instruction { return onWindow(w.named(), otherwise) }
	onOurs := either(ifDiverting, either(onWindow, onNamed))
	orPorts := either(ifPorts, onOurs)
	netlink := either(both(oneOf(0, unix.AF_NETLINK), oneOf(2, unix.NETLINK_RDMA)), makesRouteSocket)
	return []trap{
		{unix.SYS_SENDTO, either(onWindow, both(ifPorts, notNull(4))), sysDatagram},
		{unix.SYS_RECVFROM, onWindow, sysDatagram},
		{unix.SYS_SENDMSG, onWindow, sysDatagram},
		{unix.SYS_RECVMSG, onWindow, sysDatagram},
		{unix.SYS_SOCKET, either(either(oneOf(0, FamilyRDS, FamilySDP, FamilySDP6), netlink), makesIPSocket), sysSocket},
		{unix.SYS_CONNECT, orPorts, sysOnSocket},
		{unix.SYS_BIND, orPorts, sysOnSocket},
		{unix.SYS_LISTEN, orPorts, sysOnSocket},
		{unix.SYS_ACCEPT, onOurs, sysOnSocket},
		{unix.SYS_ACCEPT4, onOurs, sysOnSocket},
		{unix.SYS_GETSOCKNAME, orPorts, sysOnSocket},
		{unix.SYS_GETPEERNAME, orPorts, sysOnSocket},
		{unix.SYS_SETSOCKOPT, either(onOurs, joinsGroup), sysOnSocket},
		{unix.SYS_GETSOCKOPT, onOurs, sysOnSocket},
	}
}

func sysSocket(c *Call) reply {
	switch c.intArg(0) {
	case unix.AF_NETLINK:
		if c.intArg(2) == unix.NETLINK_ROUTE {
			return c.openRouteSocket()
		}
		if c.session.host.sockets == nil {
			return fail(unix.EPROTONOSUPPORT) // the kernel would show the machine's own adapters
		}
	case unix.AF_INET, unix.AF_INET6:
		return c.servePorts()
	}
	return c.serveSocket(c.session.host.sockets)
}

func socketMethod(f File, c *Call) (int, error) {
	if s, ok := f.(Socket); ok {
		return s.Serve(c)
	}
	return 0, unix.ENOTSOCK
}

func sysDatagram(c *Call) reply {
	switch o := c.occupant(c.intArg(0)); {
	case o.device != nil:
		return c.invoke(o.device, socketMethod)
	case o.netlink:
		return c.serveSocket(c.session.host.routes)
	}
	return c.servePorts()
}

func sysOnSocket(c *Call) reply {
	switch object := c.objectAt(c.intArg(0)).(type) {
	case *Descriptor:
		if !c.identify() {
			return fail(unix.ENFILE)
		}
		return c.invoke(object, socketMethod)
	case Socket:
		return c.serveSocket(object)
	}
	r := proceed
	if c.session.divert != "" && (c.nr == unix.SYS_CONNECT || c.nr == unix.SYS_LISTEN) {
		r = c.serveSocket(c.session.host.sockets)
	}
	if r == proceed {
		return c.servePorts()
	}
	return r
}

func (c *Call) serveSocket(s Socket) reply {
	if s == nil || !c.identify() {
		return proceed
	}
	n, err := s.Serve(c)
	if errors.Is(err, ErrProceed) {
		return proceed
	}
	return result(n, err)
}

// Number returns the number of the system call.
func (c *Call) Number() int { return int(c.nr) }

// Arg returns an argument of the system call.
func (c *Call) Arg(i int) uint64 { return c.arg(i) }

// Divert returns the Command.Divert of the program that the caller is, or descends from.
func (c *Call) Divert() string { return c.session.divert }

// Borrow returns our own copy of one of the caller's descriptors. Containers often forbid that.
func (c *Call) Borrow(fd int) (int, error) {
	if !c.identify() {
		return 0, unix.ESRCH
	}
	return copyDescriptor(c.Process.pid, fd)
}

// Flags returns which of O_NONBLOCK and O_CLOEXEC one of the caller's descriptors has.
func (c *Call) Flags(fd int) int {
	flags, _ := procNumber(c.Thread, "fdinfo/"+strconv.Itoa(fd), "flags", 8)
	return int(flags) & (unix.O_NONBLOCK | unix.O_CLOEXEC)
}

// Polled reports whether the caller has added a descriptor to an epoll set, which would not follow it if it were replaced.
func (c *Call) Polled(fd int) bool {
	entries, _ := os.ReadDir(procPath(c.Thread, "fd")) // a caller that has gone has none
	for _, entry := range entries {
		if target, _ := os.Readlink(procPath(c.Thread, "fd/"+entry.Name())); target != "anon_inode:[eventpoll]" {
			continue
		}
		info, _ := os.ReadFile(procPath(c.Thread, "fdinfo/"+entry.Name()))
		for line := range bytes.Lines(info) {
			if words := bytes.Fields(line); len(words) > 1 && string(words[0]) == "tfd:" && string(words[1]) == strconv.Itoa(fd) {
				return true
			}
		}
	}
	return false
}

// Where Install and InstallDevice put a descriptor, if not in place of another.
const (
	// Trapped is a number at which all calls come to us.
	Trapped = -2
	// Named is a number at which the calls about a socket's name and options do, and maybe no others.
	Named = -3
	// Anywhere is the lowest free number.
	Anywhere = lowestFree
)

// Install gives the caller a copy of our descriptor fd, at a number or at one of the places above.
// Of flags, only O_CLOEXEC counts.
func (c *Call) Install(fd, at, flags int) (int, error) { return c.install(fd, ordinary, at, flags) }

func (c *Call) install(fd int, o *occupant, at, flags int) (int, error) {
	cloexec := flags&unix.O_CLOEXEC != 0
	switch {
	case at == Named && c.session.divert != "":
		at = Anywhere
	case at == Named:
		return c.placeNamed(fd, cloexec)
	case at == Trapped:
		return c.place(fd, o, cloexec)
	}
	c.vacate(at)
	return c.session.listener.add(c.id, fd, at, cloexec)
}

// InstallDevice opens a device for the caller, as Install does, with O_NONBLOCK if flags has it.
func (c *Call) InstallDevice(device Device, name string, at, flags int) (int, error) {
	return c.tryDevice(device, name, at, flags)
}

// Retry tries parked calls again, and leaves what poll finds as it is.
func (d *Descriptor) Retry() { d.parked.wake() }

// Claim has s serve the calls on the socket that we have as fd, until release is called.
func (c *Call) Claim(fd int, s Socket) (release func(), err error) {
	id, err := inodeAt(ownPath(fd))
	if err != nil {
		return nil, err
	}
	sup := c.session.host.sup
	sup.register(id, s)
	return func() { sup.unregister(id) }, nil
}
