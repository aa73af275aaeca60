//go:build linux

package supervisor

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/why"
)

// MaxExtra keeps a program's files within the 253 that one message can pass.
const MaxExtra = 240

// Command describes a program to start.
type Command struct {
	// Args[0] is looked up in the PATH of Env.
	Args []string
	Env  []string
	Dir  string
	// Stdin, Stdout and Stderr are duplicated; nil is /dev/null.
	Stdin, Stdout, Stderr *os.File
	// Extra holds more files, by the numbers that the program knows them by. There are at most MaxExtra.
	Extra map[int]*os.File
	// Attributes is nil to keep ours.
	Attributes *Attributes
	// Terminal makes Stdin, a pseudo-terminal's slave, the controlling terminal.
	Terminal bool
	// Umask is the file mode mask; nil keeps ours.
	Umask *int
	// Divert, unless empty, lets the host's Socket take over the program's TCP sockets. It is for that to read.
	Divert string
}

// Program is a started Command.
type Program struct {
	pid    int
	ended  chan struct{}
	status syscall.WaitStatus
}

// Start runs a program in a session of its own. The error wraps fs.ErrNotExist
// or fs.ErrPermission if it cannot be found or run.
func (h *Host) Start(cmd Command) (*Program, error) {
	p, err := h.start(cmd)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.EMFILE) {
		h.explain(why.Refusal, "%s did not start: %v", cmd.Args[0], err)
	}
	return p, err
}

func (h *Host) start(cmd Command) (*Program, error) {
	if len(cmd.Args) == 0 {
		return nil, errors.New("no program to run")
	}
	order := launchOrder{
		Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, Terminal: cmd.Terminal,
		Window: h.sup.window,
	}
	order.Window.Diverts, order.Window.Ports = cmd.Divert != "", h.ports != nil
	if cmd.Umask != nil {
		order.SetUmask, order.Umask = true, *cmd.Umask
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	if err := cmp.Or(h.sup.checkRoom(int(null.Fd())), reserveThreads(len(h.sup.liveSessions())+1)); err != nil {
		return nil, err
	}
	files := []*os.File{cmd.Stdin, cmd.Stdout, cmd.Stderr}
	for i, f := range files {
		if f == nil {
			files[i] = null
		}
	}
	for fd, f := range cmd.Extra {
		if fd < h.sup.window.Low.Start { // under a low "ulimit -n", higher numbers may not exist
			order.Extra, files = append(order.Extra, fd), append(files, f)
		}
	}
	if h.network != nil {
		files = append(files, h.network.file)
	}
	conn, listener, err := h.sup.keeper.ask(request{Launch: &order, InNetwork: h.network != nil}, files...)
	if err != nil {
		return nil, err
	}
	session := h.startSession(listener, order.Window, &cmd)
	reports := gob.NewDecoder(conn) //nolint:gosec // the keeper is our own process
	var started report
	if err = reports.Decode(&started); err != nil {
		err = errKeeperGone
	} else {
		err = started.err()
	}
	session.starting.Store(nil)
	if err != nil {
		conn.Close()
		// The keeper's thread is under the filter until it ends, and its munmap or mmap must still be answered.
		session.stopWhenEmpty()
		return nil, err
	}
	p := &Program{pid: started.Pid, ended: make(chan struct{})}
	go func() {
		defer conn.Close()
		var end report
		if reports.Decode(&end) != nil {
			end.Status = syscall.WaitStatus(unix.SIGKILL) // it went down with the keeper
		}
		p.status = end.Status
		close(p.ended)
		session.stopWhenEmpty()
	}()
	return p, nil
}

// Pid returns the process id.
func (p *Program) Pid() int { return p.pid }

// Signal signals the program's process group.
func (p *Program) Signal(sig syscall.Signal) error {
	select {
	case <-p.ended:
		return os.ErrProcessDone
	default:
	}
	if err := unix.Kill(-p.pid, sig); err != nil {
		return fmt.Errorf("signalling process group %d: %w", p.pid, err)
	}
	return nil
}

// Wait waits for the program, but not for its descendants.
func (p *Program) Wait() syscall.WaitStatus {
	<-p.ended
	return p.status
}
