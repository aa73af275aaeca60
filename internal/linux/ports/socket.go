//go:build linux

package ports

import (
	"net/netip"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/sockaddr"
)

// noCopy is the descriptor of a socket of which we could not get a copy.
const noCopy = -1

// A socket is a program's TCP or UDP socket, for the length of one call.
type socket struct {
	// fd is our copy, or noCopy.
	fd    int
	inode uint64
	udp   bool
	// v6 says that its family is AF_INET6.
	v6 bool
}

// socketAt describes the descriptor at a path in /proc, if that is a TCP or UDP socket.
func socketAt(path string) (s socket, ok bool) {
	var text [16]byte
	var st unix.Stat_t
	n, err := unix.Getxattr(path, "system.sockprotoname", text[:])
	if err != nil || unix.Stat(path, &st) != nil {
		return s, false
	}
	protocol, v6 := strings.CutSuffix(unix.ByteSliceToString(text[:n]), "v6")
	return socket{fd: noCopy, inode: st.Ino, udp: protocol == "UDP", v6: v6}, protocol == "UDP" || protocol == "TCP"
}

// newSocket makes a socket of our own. The caller closes it.
func newSocket(udp, v6 bool) (socket, error) {
	family, kind := unix.AF_INET, unix.SOCK_STREAM
	if v6 {
		family = unix.AF_INET6
	}
	if udp {
		kind = unix.SOCK_DGRAM
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	return socket{fd: fd, inode: inodeOf(fd), udp: udp, v6: v6}, err
}

func inodeOf(fd int) uint64 {
	var st unix.Stat_t
	_ = unix.Fstat(fd, &st) // no socket has inode 0
	return st.Ino
}

func (s socket) close() {
	if s.fd != noCopy {
		unix.Close(s.fd)
	}
}

func (s socket) has(level, option int) bool {
	value, _ := unix.GetsockoptInt(s.fd, level, option) // an option that it lacks is off
	return value != 0
}

// set is for options that every socket of the kind takes.
func (s socket) set(level, option, value int) { _ = unix.SetsockoptInt(s.fd, level, option, value) }

// option reads an option of any type into value, and returns its size.
func (s socket) option(level, option int, value []byte) (int, error) {
	size := uint32(len(value))
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(s.fd), uintptr(level), uintptr(option),
		uintptr(unsafe.Pointer(unsafe.SliceData(value))), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return 0, errno
	}
	return int(size), nil
}

// copyOption skips an option that the sockets do not have.
func copyOption(from, to socket, level, option int) {
	var value [16]byte
	if n, err := from.option(level, option, value[:]); err == nil {
		_ = unix.SetsockoptString(to.fd, level, option, string(value[:n]))
	}
}

func (s socket) disconnect() error {
	unspecified := unix.RawSockaddr{Family: unix.AF_UNSPEC}
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(s.fd), uintptr(unsafe.Pointer(&unspecified)), unsafe.Sizeof(unspecified)); errno != 0 {
		return errno
	}
	return nil
}

// takesIPv4 is false for a socket with IPV6_V6ONLY.
func (s socket) takesIPv4() bool { return !s.v6 || !s.has(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY) }

func (s socket) local() netip.AddrPort {
	a, _ := sockaddr.Local(s.fd)
	return a
}

func (s socket) bind(a netip.AddrPort) error { return unix.Bind(s.fd, sockaddr.To(a, s.v6)) }

// idle reports whether a TCP socket is neither listening, connecting nor connected.
func (s socket) idle() bool {
	info, err := unix.GetsockoptTCPInfo(s.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && info.State == unix.BPF_TCP_CLOSE
}

// sharesOurNetwork is false for the sockets of a program that has made a network namespace.
func (s socket) sharesOurNetwork() bool { return s.network() == ourNetwork() }

func (s socket) network() uint64 {
	cookie, _ := unix.GetsockoptUint64(s.fd, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE) // then all are 0
	return cookie
}

var ourNetwork = sync.OnceValue(func() uint64 {
	s, _ := newSocket(true, false) // New calls this, before programs can use up our descriptors
	defer s.close()
	return s.network()
})
