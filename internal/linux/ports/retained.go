//go:build linux

package ports

import (
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/supervisor"
)

// Where pidfd_getfd is forbidden, we cannot get a copy of a program's socket. So there we make its
// sockets ourselves, and retain a copy of each until it listens, connects or sends, or is a bound
// UDP socket. A copy kept for longer would hide the program's close from its peers.

// A retained socket is our copy, and the path in /proc at which the program got its own.
type retained struct {
	fd     int
	theirs string
}

// makeSocket serves socket(2).
func (t *Table) makeSocket(c *supervisor.Call) (int, error) {
	family, kind, protocol := int(int32(c.Arg(0))), int(int32(c.Arg(1))), int(int32(c.Arg(2)))
	if protocol == unix.IPPROTO_MPTCP {
		// Such a socket takes no filter. Programs fall back to TCP, as on a kernel that lacks it.
		return 0, unix.EPROTONOSUPPORT
	}
	if base := kind &^ (unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC); base != unix.SOCK_STREAM && base != unix.SOCK_DGRAM {
		return 0, supervisor.ErrProceed
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return 0, supervisor.ErrProceed
	}
	theirs, err := c.Install(fd, supervisor.Anywhere, kind)
	if err != nil {
		unix.Close(fd)
		return 0, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.retained) >= cap(t.forwarding) {
		t.letGoOfClosed()
	}
	if len(t.retained) < cap(t.forwarding) {
		t.retained[inodeOf(fd)] = retained{fd, descriptorPath(c.Process.Pid(), theirs)}
		t.sweepWithin(urgentSweep)
	} else {
		unix.Close(fd) // programs may not use up our descriptors
	}
	return theirs, nil
}

// retainedCopy returns a new copy of a retained socket, or noCopy.
func (t *Table) retainedCopy(inode uint64) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r, ok := t.retained[inode]; ok {
		if fd, err := unix.FcntlInt(uintptr(r.fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			return fd
		}
	}
	return noCopy
}

func (t *Table) letGo(inode uint64) {
	if r, ok := t.retained[inode]; ok {
		unix.Close(r.fd)
		delete(t.retained, inode)
	}
}

// letGoOfClosed closes our copies of the sockets that are no longer where their programs got them.
func (t *Table) letGoOfClosed() {
	for inode, r := range t.retained {
		var st unix.Stat_t
		if unix.Stat(r.theirs, &st) != nil || st.Ino != inode {
			t.letGo(inode)
		}
	}
}
