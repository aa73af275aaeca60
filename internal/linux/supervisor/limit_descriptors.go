//go:build linux

package supervisor

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/why"
)

// maxOpenDevices bounds the open devices of all programs.
const maxOpenDevices = 8192

// descriptorLimit returns our own "ulimit -n". Go has raised it to the hard limit.
func descriptorLimit() int {
	limit := unix.Rlimit{Cur: lowEnd}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // on failure, the usual limit is assumed
	return int(limit.Cur)
}

// A shortage is a lack of something that a call needs. The call fails with errno, and "softib why" gets the cause.
type shortage struct {
	cause string
	errno unix.Errno
}

func (s shortage) Error() string { return s.cause }
func (s shortage) Unwrap() error { return s.errno }

func (s *Supervisor) outOfDescriptors() shortage {
	return shortage{fmt.Sprintf(`softib is running out of its %d descriptors; raise "ulimit -n" before the fabric starts`, s.descriptorLimit), unix.ENFILE}
}

// checkRoom fails if too few of our descriptors are left to keep one more for a program. The
// rest are for serving calls and commands. newest is one that was just opened: the kernel gives
// out the lowest free number, so all below it are in use.
func (s *Supervisor) checkRoom(newest int) error {
	const reserve = 128
	if newest >= s.descriptorLimit-min(reserve, s.descriptorLimit/4) {
		return s.outOfDescriptors()
	}
	return nil
}

// lacks notes the cause of a shortage, and returns err. Drivers may hold the fabric's
// lock here, so the cause is recorded only when the call is answered.
func (c *Call) lacks(err error) error {
	if s, ok := errors.AsType[shortage](err); ok {
		c.shortage = s.cause
	}
	return err
}

// explainFailure is called before a call fails. If the reason is that our own descriptors have
// run out, the caller is told ENFILE, since EMFILE would blame its own limit.
func (c *Call) explainFailure(r reply) reply {
	if r.errno == -int32(unix.EMFILE) && c.shortage == "" {
		if fd, err := unix.FcntlInt(uintptr(c.session.listener), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			unix.Close(fd)
		} else {
			r = fail(c.lacks(c.session.host.sup.outOfDescriptors()))
		}
	}
	if r.errno == -int32(unix.EFBIG) && c.shortage == "" {
		c.shortage = `softib keeps virtual files and queues in real files, and one is above its limit; raise "ulimit -f" before the fabric starts`
	}
	if c.shortage != "" {
		c.explain(why.Refusal, "got %s: %s", unix.ErrnoName(unix.Errno(-r.errno)), c.shortage)
	}
	return r
}
