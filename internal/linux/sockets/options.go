//go:build linux

package sockets

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/sockaddr"
	"github.com/softib/softib/internal/linux/supervisor"
)

// maxOption is more than the value of any option of TCP or IP.
const maxOption = 256

// An option is the level and the name that setsockopt and getsockopt take.
type option struct{ level, name int }

func optionOf(c *supervisor.Call) option { return option{intArg(c, 1), intArg(c, 2)} }

func readOption(c *supervisor.Call) ([]byte, error) {
	value := make([]byte, min(uint32(c.Arg(4)), maxOption))
	return value, c.Process.Read(value, c.Arg(3))
}

func intOption(n int) []byte { return binary.NativeEndian.AppendUint32(nil, uint32(n)) }

// options are those that mean nothing on our sockets. They read back as they were set.
type options map[option][]byte

// maxOptions is more than TCP and IP have.
const maxOptions = 256

// serveOption serves setsockopt and getsockopt. initial gives the value of one that has not been set, or nil for 0.
func (o *options) serveOption(c *supervisor.Call, initial func(option) []byte) error {
	which := optionOf(c)
	if c.Number() == unix.SYS_GETSOCKOPT {
		value := (*o)[which]
		if value == nil {
			value = initial(which)
		}
		if value == nil {
			value = intOption(0)
		}
		return sockaddr.Give(c, c.Arg(3), c.Arg(4), value, false)
	}
	if len(*o) >= maxOptions {
		return unix.ENOBUFS
	}
	value, err := readOption(c)
	if *o == nil {
		*o = options{}
	}
	if err == nil {
		(*o)[which] = value
	}
	return err
}

// streamOption gives the values by which a program tells a TCP socket, or checks its health.
func (n *names) streamOption(o option) []byte {
	const segment, stateEstablished = 16 << 10, 1
	switch o {
	case option{unix.SOL_SOCKET, unix.SO_TYPE}:
		return intOption(unix.SOCK_STREAM)
	case option{unix.SOL_SOCKET, unix.SO_DOMAIN}:
		return intOption(int(binary.NativeEndian.Uint16(sockaddr.Encode(n.local, n.v6))))
	case option{unix.SOL_SOCKET, unix.SO_PROTOCOL}:
		return intOption(unix.IPPROTO_TCP)
	case option{unix.IPPROTO_TCP, unix.TCP_MAXSEG}:
		return intOption(segment)
	case option{unix.IPPROTO_TCP, unix.TCP_CONGESTION}:
		return []byte("sdp\x00")
	case option{unix.IPPROTO_TCP, unix.TCP_INFO}:
		info := &unix.TCPInfo{State: stateEstablished, Snd_mss: segment, Rcv_mss: segment}
		return unsafe.Slice((*byte)(unsafe.Pointer(info)), unsafe.Sizeof(*info))
	case option{unix.IPPROTO_IP, unix.IP_OPTIONS}:
		return []byte{}
	}
	return nil
}

var linger = option{unix.SOL_SOCKET, unix.SO_LINGER}

// inherited are the options that a connection keeps from the socket that it replaces, or that accepted it.
var inherited = []option{
	sendTimeout, receiveTimeout, linger, {unix.SOL_SOCKET, unix.SO_OOBINLINE}, {unix.SOL_SOCKET, unix.SO_RCVLOWAT},
	{unix.SOL_SOCKET, unix.SO_KEEPALIVE}, {unix.IPPROTO_TCP, unix.TCP_NODELAY},
}

// heirloom returns those of them that get has.
func heirloom(get func(option) []byte) options {
	kept := options{}
	for _, o := range inherited {
		if value := get(o); value != nil {
			kept[o] = value
		}
	}
	return kept
}

// heirloomOf is heirloom for our socket fd.
func heirloomOf(fd int) options {
	return heirloom(func(o option) []byte {
		value, _ := kernelOption(fd, o) // then it is not kept
		return value
	})
}

// abortsOnClose reports whether SO_LINGER is on, with no time to linger.
func (o options) abortsOnClose() bool {
	value, _ := structOf[unix.Linger](o[linger])
	return value.Onoff != 0 && value.Linger == 0
}

// forwardOption makes the caller's setsockopt or getsockopt on our socket fd.
func forwardOption(c *supervisor.Call, fd int) error {
	o := optionOf(c)
	if c.Number() == unix.SYS_SETSOCKOPT {
		if o.level == unix.SOL_SOCKET && (o.name == unix.SO_ATTACH_FILTER || o.name == unix.SO_ATTACH_REUSEPORT_CBPF) {
			return unix.ENOPROTOOPT // their values point into the caller's memory
		}
		value, err := readOption(c)
		if err != nil {
			return err
		}
		return unix.SetsockoptString(fd, o.level, o.name, string(value))
	}
	value, err := kernelOption(fd, o)
	if err != nil {
		return err
	}
	return sockaddr.Give(c, c.Arg(3), c.Arg(4), value, false)
}

func kernelOption(fd int, o option) ([]byte, error) {
	var value [maxOption]byte
	size := uint32(len(value))
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), uintptr(o.level), uintptr(o.name),
		uintptr(unsafe.Pointer(&value)), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return nil, errno
	}
	return bytes.Clone(value[:min(size, maxOption)]), nil
}
