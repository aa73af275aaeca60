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

// A directoryChange makes a thread that is returning from chdir call fchdir and close.
// Its chdir then has the result of fchdir.
type directoryChange struct {
	fd int
	// calls counts the calls that the thread has been made to begin.
	calls int
	// saved and mask are the thread's own registers and signal mask.
	saved unix.PtraceRegs
	mask  signalSet
}

// enter begins a directoryChange for the caller, who gets a copy of our descriptor dir.
func (t *tracer) enter(c *Call, dir int) error {
	tid := threadID(c.Thread)
	e := t.tracees[tid]
	if e == nil {
		if err := tid.seize(); err != nil {
			return err
		}
		e = t.add(tid, c.session.filter())
		e.leaving = true
	}
	fd, err := c.session.listener.add(c.id, dir, lowestFree, true)
	if err == nil {
		e.entering = &directoryChange{fd: fd}
	}
	return errors.Join(err, tid.interrupt())
}

// start runs at the thread's first stop after chdir. It does nothing at later ones, or on nil.
func (d *directoryChange) start(e *tracee) {
	if d != nil && d.calls == 0 {
		d.saved, d.mask = e.registers(), e.block(allSignals)
		d.call(e, unix.SYS_FCHDIR)
	}
}

// advance runs each time that a call returns.
func (d *directoryChange) advance(e *tracee, result int64) {
	switch {
	case d.calls == 0:
		d.start(e)
	case result == -int64(erestartsys): // SIGSTOP came, and the kernel restarts the call
	case d.calls == 1:
		*resultOf(&d.saved) = uint64(result)
		d.call(e, unix.SYS_CLOSE)
	default:
		e.setRegisters(&d.saved)
		e.restoreMask(d.mask)
		e.entering = nil
	}
}

func (d *directoryChange) call(e *tracee, nr uint64) {
	regs := d.saved
	repeatAs(&regs, nr, uint64(d.fd))
	e.setRegisters(&regs)
	d.calls++
}
