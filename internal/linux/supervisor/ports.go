//go:build linux

package supervisor

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// ServePorts gives s these calls of the host's programs, unless another Socket serves them: bind,
// listen, connect, getsockname, getpeername, sendto with an address, and setsockopt that joins an
// IPv4 group. It also gets socket(2) for Multipath TCP and, without [CanBorrow], for all of AF_INET
// and AF_INET6. It may get other socket calls too. ServePorts is called before the first program starts.
func (h *Host) ServePorts(s Socket) { h.ports = s }

// CanBorrow reports whether this system allows Call.Borrow at all. Docker's default profile does not.
var CanBorrow = sync.OnceValue(func() bool {
	_, err := copyDescriptor(os.Getpid(), -1)
	return errors.Is(err, unix.EBADF)
})

func (c *Call) servePorts() reply { return c.serveSocket(c.session.host.ports) }

func ifPorts(w window, otherwise uint8) []bpf.Instruction { return holdsIf(w.Ports, otherwise) }

var joinsGroup = both(ifPorts, both(oneOf(1, unix.IPPROTO_IP, unix.IPPROTO_IPV6),
	oneOf(2, unix.IP_ADD_MEMBERSHIP, unix.IP_ADD_SOURCE_MEMBERSHIP, unix.IPV6_JOIN_GROUP, unix.MCAST_JOIN_GROUP, unix.MCAST_JOIN_SOURCE_GROUP)))

// makesIPSocket holds for the calls of socket(2) that ServePorts describes.
func makesIPSocket(w window, otherwise uint8) []bpf.Instruction {
	wanted := both(ifPorts, oneOf(0, unix.AF_INET, unix.AF_INET6))
	if CanBorrow() {
		wanted = both(wanted, oneOf(2, unix.IPPROTO_MPTCP))
	}
	return wanted(w, otherwise)
}
