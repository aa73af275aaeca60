//go:build linux

package supervisor

import (
	"bytes"
	"os"
	"strings"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Programs learn about interfaces from the kernel, over rtnetlink. To edit what they read, we give
// them a real rtnetlink socket at a number in the window. The kernel still carries out their
// requests, with their own rights, and we keep no state.

// ServeRouteNetlink gives s the calls of recvfrom and recvmsg on netlink sockets in the window, and puts
// the host's rtnetlink sockets there. If library is not empty, as in "libfabric", it moves only those of processes
// that have loaded it. It does nothing without [CanBorrow], and is called before the first program starts.
func (h *Host) ServeRouteNetlink(library string, s Socket) { h.routes, h.routesLibrary = s, library }

func makesRouteSocket(w window, otherwise uint8) []bpf.Instruction {
	if !CanBorrow() {
		return holdsIf(false, otherwise)
	}
	return both(oneOf(0, unix.AF_NETLINK), oneOf(2, unix.NETLINK_ROUTE))(w, otherwise)
}

// openRouteSocket leaves the call to the kernel if anything fails, since the program can do without our edits.
func (c *Call) openRouteSocket() reply {
	h, kind := c.session.host, c.intArg(1)
	if h.routes == nil || !c.inHostsNetwork() || h.routesLibrary != "" && !c.hasLoaded(h.routesLibrary) {
		return proceed
	}
	open := unix.Socket
	if h.network != nil {
		open = h.network.Socket
	}
	fd, err := open(unix.AF_NETLINK, kind|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return proceed
	}
	defer unix.Close(fd)
	number, err := c.place(fd, &occupant{netlink: true}, kind&unix.SOCK_CLOEXEC != 0)
	if err != nil {
		return proceed
	}
	return value(number)
}

// inHostsNetwork is false for a caller that has made a network namespace of its own.
func (c *Call) inHostsNetwork() bool {
	hosts := "/proc/self/ns/net"
	if n := c.session.host.network; n != nil {
		hosts = ownPath(int(n.file.Fd()))
	}
	return sameFile(hosts, procPath(c.Thread, "ns/net"))
}

func (c *Call) hasLoaded(library string) bool {
	mappings, _ := os.ReadFile(procPath(c.Thread, "maps")) // a caller that has gone has none
	return bytes.Contains(mappings, []byte("/"+library+".so"))
}

// isNetlink reports whether the caller's descriptor, whose link in /proc has this target, is a netlink socket.
func (c *Call) isNetlink(fd int, target string) bool {
	if !strings.HasPrefix(target, "socket:") {
		return false
	}
	var protocol [32]byte
	_, err := unix.Getxattr(fdPath(c.Thread, fd), "system.sockprotoname", protocol[:])
	return err == nil && unix.ByteSliceToString(protocol[:]) == "NETLINK"
}
