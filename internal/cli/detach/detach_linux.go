package detach

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// detachedVariable is set in the child.
	detachedVariable = "SOFTIB_DETACHED"
	// readyFD is a pipe, to which the child writes one byte when it is ready.
	readyFD = 3
)

var detached = func() bool {
	defer os.Unsetenv(detachedVariable)
	return os.Getenv(detachedVariable) != ""
}()

// IsChild reports whether this process was started by Start.
func IsChild() bool { return detached }

// Start starts the child, and returns when that is ready. If it ends first, the error wraps an *exec.ExitError.
func Start(ctx context.Context, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ready, readyEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	child := exec.Command(self, os.Args[1:]...)
	child.Env = append(os.Environ(), detachedVariable+"=1")
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.ExtraFiles = []*os.File{readyEnd}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = child.Start()
	readyEnd.Close()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = child.Process.Signal(syscall.SIGTERM) })()
	if n, _ := ready.Read(make([]byte, 1)); n == 1 {
		if log := logPath(dir); filepath.Base(log) != logName {
			fmt.Fprintf(os.Stderr, "softib: %s is not ours, so the log is %s\n", filepath.Join(dir, logName), log)
		}
		return nil
	}
	return fmt.Errorf("the fabric ended while it started (%w); see %s", child.Wait(), logPath(dir))
}

// Leave points the child's standard files at the log, and closes all else that it inherited.
// stdout and stderr still lead to the starter, until ready closes them and lets the starter exit.
func Leave(dir string) (stdout, stderr *os.File, ready func(), err error) {
	unix.CloseOnExec(readyFD)
	closeInherited()
	log, err := openLog(dir)
	if err != nil {
		return nil, nil, nil, err
	}
	defer log.Close()
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, nil, err
	}
	defer null.Close()
	var starter [3]*os.File
	for fd, replacement := range []*os.File{null, log, log} {
		kept, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err := errors.Join(err, unix.Dup3(int(replacement.Fd()), fd, 0)); err != nil {
			return nil, nil, nil, err
		}
		starter[fd] = os.NewFile(uintptr(kept), "starter")
	}
	return starter[unix.Stdout], starter[unix.Stderr], func() {
		for _, f := range starter {
			f.Close()
		}
		_, _ = unix.Write(readyFD, []byte{0}) // the starter may have been killed
		_ = unix.Close(readyFD)
	}, nil
}

// closeInherited frees the pipes and locks of the starter's ancestors. Everything that Go
// opens is close-on-exec.
func closeInherited() {
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > readyFD && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}
