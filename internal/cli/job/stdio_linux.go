package job

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A stdio is the standard files of a program. As far as they can be, they are our own
// files, so that no byte is copied.
type stdio struct {
	program [3]*os.File
	// ends are the program's ends of the pipe or terminal that we made for it.
	ends []*os.File
	// At most one of these is set.
	terminal *terminal
	typed    *os.File // where a job in the background gets what is typed after "fg"
}

func openStdio(withTerminal, noInput bool) (*stdio, error) {
	s := &stdio{program: [3]*os.File{os.Stdin, os.Stdout, os.Stderr}}
	switch {
	case withTerminal:
		t, slave, err := openTerminal()
		if err != nil {
			return nil, err
		}
		t.noInput = noInput
		s.terminal, s.ends = t, []*os.File{slave}
		s.program[0], s.program[1] = slave, slave
		if isTerminal(os.Stderr) || !isTerminal(os.Stdout) {
			s.program[2] = slave
		}
	case noInput:
		null, err := os.Open(os.DevNull)
		if err != nil {
			return nil, err
		}
		s.program[0], s.ends = null, []*os.File{null}
	case inBackground(os.Stdin):
		// Job control does not reach the program, which could take what is typed to the shell.
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		s.program[0], s.ends, s.typed = r, []*os.File{r}, w
	}
	return s, nil
}

// started is called once the program has its files.
func (s *stdio) started() {
	s.closeEnds()
	if s.terminal != nil {
		s.terminal.connect()
	}
	if s.typed != nil {
		go copyInForeground(s.typed)
	}
}

func (s *stdio) closeEnds() {
	for _, f := range s.ends {
		f.Close()
	}
	s.ends = nil
}

// suspend stops this process until it is continued.
func (s *stdio) suspend() {
	s.withOwnTerminal(func() { _ = unix.Kill(os.Getpid(), unix.SIGSTOP) })
}

// withOwnTerminal calls f, unless it is nil, while our terminal is not raw.
func (s *stdio) withOwnTerminal(f func()) {
	if f == nil {
		return
	}
	if s.terminal != nil {
		s.terminal.restore()
		defer s.terminal.makeRaw()
	}
	f()
}

// close may be called more than once.
func (s *stdio) close() {
	s.closeEnds()
	if s.terminal != nil {
		s.terminal.close()
	}
}

// copyInForeground copies standard input to w, but reads only while we are in the foreground. A read in the
// background would stop this process.
func copyInForeground(w *os.File) {
	const lookEvery = 200 * time.Millisecond
	defer w.Close()
	line := make([]byte, 4096)
	for {
		input := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}
		if _, err := unix.Poll(input, -1); err != nil || inBackground(os.Stdin) {
			time.Sleep(lookEvery)
			continue
		}
		n, err := os.Stdin.Read(line)
		if err != nil {
			return
		}
		if _, err := w.Write(line[:n]); err != nil {
			return
		}
	}
}

// foregroundGroup returns the process group that may use f, if f is our controlling terminal.
func foregroundGroup(f *os.File) (group int, ok bool) {
	id, err := unix.IoctlGetUint32(int(f.Fd()), unix.TIOCGPGRP)
	return int(id), err == nil
}

func inForeground(f *os.File) bool {
	group, ok := foregroundGroup(f)
	return ok && group == unix.Getpgrp()
}

func inBackground(f *os.File) bool {
	group, ok := foregroundGroup(f)
	return ok && group != unix.Getpgrp()
}
