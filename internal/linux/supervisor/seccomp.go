//go:build linux

package supervisor

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif.
type notification struct {
	id         uint64
	tid, flags uint32
	nr         int32
	arch       uint32
	ip         uint64
	args       [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id uint64
	reply
}

// addition is struct seccomp_notif_addfd.
type addition struct {
	id                             uint64
	flags, source, target, fdFlags uint32
}

// A reply is the outcome of a trapped call.
type reply struct {
	value int64
	errno int32 // negated
	flags uint32
}

var (
	// proceed lets the kernel carry out the call.
	proceed = reply{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	// later is not sent: the call has been parked, and is answered when its wait ends.
	later = reply{flags: 1 << 31}
)

func value(n int) reply { return reply{value: int64(n)} }

func fail(err error) reply {
	errno := unix.EIO
	errors.As(err, &errno)
	return reply{errno: -int32(errno)}
}

func result(n int, err error) reply {
	if err != nil {
		return fail(err)
	}
	return value(n)
}

// A listener is the descriptor on which one filter's calls arrive.
type listener int

func (l listener) ioctl(request uintptr, arg unsafe.Pointer) (int, unix.Errno) {
	for {
		n, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(arg))
		if errno != unix.EINTR {
			return int(n), errno
		}
	}
}

// wakeOnCallersCore asks the kernel to run the receiver on the caller's core, and the caller on it again afterwards.
func (l listener) wakeOnCallersCore() {
	// Linux before 6.6 refuses, and is a little slower.
	_ = unix.IoctlSetInt(int(l), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
}

// receive waits for a call, and reports false if there can be no more.
func (l listener) receive(n *notification) bool {
	for {
		*n = notification{}
		_, errno := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(n))
		if errno != unix.ENOENT || l.hasNoProcess() { // ENOENT: the caller was interrupted
			return errno == 0
		}
	}
}

// hasNoProcess reports whether the filter's last process has gone.
func (l listener) hasNoProcess() bool { return l.events()&unix.POLLHUP != 0 }

func (l listener) events() int16 {
	fds := []unix.PollFd{{Fd: int32(l), Events: unix.POLLIN | unix.POLLOUT}}
	_, _ = unix.Poll(fds, 0) // if it fails, there are none
	return fds[0].Revents
}

// send answers a call. That fails only if the caller has been killed.
func (l listener) send(r *response) {
	_, _ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(r))
}

// waiting reports whether the caller still waits for its answer.
func (l listener) waiting(id uint64) bool {
	_, errno := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&id))
	return errno == 0
}

// lowestFree, as the target of add, leaves the number to the kernel.
const lowestFree = -1

// add gives the caller a copy of our descriptor, and returns its number. The kernel can also
// answer the call in the same step, but if a signal interrupted us there, the caller would get 0.
func (l listener) add(id uint64, source, target int, cloexec bool) (int, error) {
	a := addition{id: id, source: uint32(source)}
	if target != lowestFree {
		a.flags, a.target = unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(target)
	}
	if cloexec {
		a.fdFlags = unix.O_CLOEXEC
	}
	fd, errno := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&a))
	if errno != 0 {
		return 0, errno
	}
	return fd, nil
}

// bytesOf returns the memory of a kernel structure.
func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }
