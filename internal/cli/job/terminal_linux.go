package job

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/softib/softib/internal/daemon/programs"
)

// A terminal is a program's pseudo-terminal, joined to our standard input and output.
// A terminal controls only one session, so the program cannot share ours.
type terminal struct {
	master *os.File
	// noInput leaves our standard input unread.
	noInput bool
	// onInterrupt, if set, is called before Ctrl-C is passed on.
	onInterrupt func()
	// ended is closed when the program has ended, and drained when its output is copied.
	ended, drained chan struct{}
	closeOnce      sync.Once

	mu     sync.Mutex
	cooked *term.State // our terminal's settings, while it is raw
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func openTerminal() (t *terminal, slave *os.File, err error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("opening a terminal for the program (--no-tty does without): %w", err)
	}
	if settings, err := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS); err == nil {
		_ = unix.IoctlSetTermios(int(slave.Fd()), unix.TCSETS, settings) // the defaults will do
	}
	t = &terminal{master: master, ended: make(chan struct{})}
	t.resize()
	return t, slave, nil
}

func (t *terminal) resize() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !isClosed(t.ended) {
		_ = pty.InheritSize(os.Stdin, t.master) // fails if we have no terminal
	}
}

func (t *terminal) connect() {
	t.makeRaw()
	t.drained = make(chan struct{})
	go t.copyOutput()
	go func() {
		const endOfFile = "\x04\x04" // the first may only end a line
		if !t.noInput {
			_, _ = io.Copy(t, os.Stdin)
		}
		_, _ = io.WriteString(t.master, endOfFile)
	}()
}

// Write passes on what is typed. Our terminal is raw, so Ctrl-C comes as a byte, and the program's terminal makes it a signal.
func (t *terminal) Write(typed []byte) (int, error) {
	const ctrlC = 3
	if t.onInterrupt != nil && bytes.IndexByte(typed, ctrlC) >= 0 {
		t.restore()
		t.onInterrupt()
		t.makeRaw()
	}
	return t.master.Write(typed)
}

func (t *terminal) copyOutput() {
	defer close(t.drained)
	programs.CopyUntilQuiet(t.master, t.ended, func(data []byte) {
		_, _ = os.Stdout.Write(data) // the program must not block, even if no one listens
	})
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (t *terminal) makeRaw() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !isClosed(t.ended) && !t.noInput && inForeground(os.Stdin) {
		t.cooked, _ = term.MakeRaw(unix.Stdin)
	}
}

func (t *terminal) restore() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cooked != nil {
		_ = term.Restore(unix.Stdin, t.cooked) // it may have hung up
		t.cooked = nil
	}
}

func (t *terminal) close() {
	t.closeOnce.Do(func() {
		close(t.ended)
		if t.drained != nil {
			<-t.drained
		}
		t.restore()
		t.master.Close()
	})
}
