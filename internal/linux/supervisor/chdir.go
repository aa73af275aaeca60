//go:build linux

package supervisor

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/linux/vfs"
)

// sysChdir enters a virtual directory. Only a thread itself can change its directory,
// and a trapped call's arguments cannot be replaced. So we give the thread a descriptor
// of the mirror, and the tracer makes it call fchdir.
func sysChdir(c *Call) reply {
	place, err := c.locate(unix.AT_FDCWD, c.arg(0), true)
	c.notePathChange() // this must follow locate, because a lookup ends its thread's change
	if err != nil {
		return refuse(err)
	}
	path := place.Path
	if !place.Real() {
		dir, ok := place.Node.(vfs.Dir)
		if !ok {
			return fail(unix.ENOTDIR)
		}
		if path, err = c.session.host.fillMirror(path, dir); err != nil {
			return fail(err)
		}
		c.session.enteredVirtual.Store(true)
	}
	ours, err := unix.Open(path, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fail(err)
	}
	defer unix.Close(ours)
	t := c.session.host.sup.tracer
	t.do(func() { err = t.enter(c, ours) })
	if errors.Is(err, unix.EPERM) {
		c.explain(why.Refusal, "cannot enter %s: that takes ptrace, and a debugger traces the program or ptrace is forbidden", place.Path)
	}
	return result(0, err)
}

func sysGetcwd(c *Call) reply {
	if !c.session.enteredVirtual.Load() {
		return proceed
	}
	link, _ := c.linkOf(unix.AT_FDCWD)
	path, ok := strings.CutPrefix(link, c.session.host.mirror+"/")
	if !ok {
		return proceed
	}
	text := []byte("/" + path + "\x00")
	if uint64(len(text)) > c.arg(1) {
		return fail(unix.ERANGE)
	}
	return c.answerWithData(c.arg(0), text, len(text))
}

// enter gives the caller a copy of our descriptor dir, and has it call fchdir and close.
// Its chdir then has the result of fchdir.
func (t *tracer) enter(c *Call, dir int) error {
	e, err := t.borrow(c)
	if err != nil {
		return err
	}
	fd, err := c.session.listener.add(c.id, dir, lowestFree, true)
	if err == nil {
		e.injecting = &injection{calls: func(results []int64, _ uint64) (*systemCall, int64) {
			if numbers := []uint64{unix.SYS_FCHDIR, unix.SYS_CLOSE}; len(results) < len(numbers) {
				return &systemCall{numbers[len(results)], [6]uint64{uint64(fd)}}, 0
			}
			return nil, results[0]
		}}
	}
	return errors.Join(err, e.interrupt())
}
