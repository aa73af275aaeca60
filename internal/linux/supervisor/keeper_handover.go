//go:build linux

package supervisor

import (
	"encoding/binary"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

// prepareHandover returns a function that sends one descriptor on conn, and allocates nothing.
//
// The keeper sends a filter's listener from the thread that is under that filter. If Go grew its
// heap there, the filter would trap the mmap, and nobody would have the listener yet to answer it.
func prepareHandover(conn *net.UnixConn) (send func(fd int) error, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	var socket uintptr
	if err := raw.Control(func(fd uintptr) { socket = fd }); err != nil {
		return nil, err
	}
	rights, data := unix.UnixRights(0), iovecOf(make([]byte, 1))
	message := &unix.Msghdr{Iov: &data, Iovlen: 1, Control: &rights[0], Controllen: uint64(len(rights))}
	return func(fd int) error {
		binary.NativeEndian.PutUint32(rights[unix.CmsgLen(0):], uint32(fd))
		if _, _, errno := unix.RawSyscall(unix.SYS_SENDMSG, socket, uintptr(unsafe.Pointer(message)), unix.MSG_NOSIGNAL); errno != 0 {
			return errno
		}
		return nil
	}, nil
}
