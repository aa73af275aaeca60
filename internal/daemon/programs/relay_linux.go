package programs

import (
	"errors"
	"os"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Files cannot be passed to another part, so there a program's input and output travel in
// frames. Input goes one frame at a time, each after the last is taken, so that a signal
// never waits behind it.

const chunkSize = 32 << 10

// A relay is the fabric's end of the standard files of a program whose client is elsewhere.
type relay struct {
	frames   *frameConn
	input    *os.File
	outputs  map[int]*os.File
	terminal bool
	inputs   chan frame
	copying  sync.WaitGroup
	// sizing keeps the terminal open while its size is set.
	sizing sync.Mutex
	ended  chan struct{}
}

// newRelay returns the relay and the program's own files.
func newRelay(frames *frameConn, terminal bool, size *pty.Winsize) (*relay, []*os.File, error) {
	r := &relay{frames: frames, terminal: terminal, inputs: make(chan frame, 1), ended: make(chan struct{})}
	var stdio []*os.File
	if terminal {
		master, slave, err := pty.Open()
		if err != nil {
			return nil, nil, err
		}
		r.input, r.outputs, stdio = master, map[int]*os.File{unix.Stdout: master}, []*os.File{slave, slave, slave}
		r.take(frame{Size: size})
	} else {
		stdin, input, errIn := os.Pipe()
		output, stdout, errOut := os.Pipe()
		problems, stderr, errErr := os.Pipe()
		r.input, r.outputs, stdio = input, map[int]*os.File{unix.Stdout: output, unix.Stderr: problems}, []*os.File{stdin, stdout, stderr}
		if err := errors.Join(errIn, errOut, errErr); err != nil {
			closeFiles(append(stdio, input, output, problems))
			return nil, nil, err
		}
	}
	return r, stdio, nil
}

// start and finish do nothing to a nil relay.
func (r *relay) start() {
	if r == nil {
		return
	}
	go r.copyInput()
	for fd, file := range r.outputs {
		r.copying.Go(func() {
			CopyUntilQuiet(file, r.ended, func(data []byte) { r.frames.send(frame{File: fd, Data: data}) })
		})
	}
}

// take acts on a frame from the client.
func (r *relay) take(f frame) {
	switch {
	case f.Size != nil && r.terminal:
		r.sizing.Lock()
		defer r.sizing.Unlock()
		if !isClosed(r.ended) {
			_ = pty.Setsize(r.input, f.Size) // the program may have hung it up
		}
	case f.Data != nil || f.End:
		select {
		case r.inputs <- f:
		default: // the client sent this before the last was taken
		}
	}
}

func (r *relay) copyInput() {
	for {
		select {
		case <-r.ended:
			return
		case f := <-r.inputs:
			if f.End && !r.terminal {
				r.input.Close()
			} else if _, err := r.input.Write(f.Data); err == nil {
				r.frames.send(frame{Taken: true})
			}
		}
	}
}

// finish sends the last output of a program that has ended.
func (r *relay) finish() {
	if r == nil {
		return
	}
	r.sizing.Lock()
	close(r.ended)
	r.sizing.Unlock()
	r.copying.Wait()
	closeFiles([]*os.File{r.input, r.outputs[unix.Stdout], r.outputs[unix.Stderr]})
}

// CopyUntilQuiet reads a program's output from a pipe or terminal, and passes it to emit until
// the end of the file. A child that the program left running may keep the file open, so after
// ended is closed it also returns as soon as no more output is waiting.
func CopyUntilQuiet(from *os.File, ended <-chan struct{}, emit func([]byte)) {
	const (
		lookEvery = 50 * time.Millisecond
		// mostHeld is more than a pipe or a terminal holds.
		mostHeld = 2 << 20
	)
	chunk := make([]byte, chunkSize)
	source := []unix.PollFd{{Fd: int32(from.Fd()), Events: unix.POLLIN}}
	for late := 0; late < mostHeld; {
		over := isClosed(ended)
		if ready, err := unix.Poll(source, int(lookEvery.Milliseconds())); ready <= 0 {
			if over && err == nil {
				return
			}
			continue
		}
		n, err := from.Read(chunk)
		if err != nil {
			return
		}
		if emit(chunk[:n]); over {
			late += n
		}
	}
}

// A clientRelay is the client's end of a relay.
type clientRelay struct {
	stdio    [standardFiles]*os.File
	terminal bool
	taken    chan struct{}
	// sizing keeps the terminal open while its size is read.
	sizing sync.Mutex
}

// newClientRelay keeps its own copies of the files. It puts a terminal in raw mode, because the
// program gets a terminal of its own.
func newClientRelay(stdio [standardFiles]*os.File, terminal bool) (*clientRelay, error) {
	r := &clientRelay{terminal: terminal, taken: make(chan struct{}, 1)}
	for i, file := range stdio {
		fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			closeFiles(r.stdio[:])
			return nil, err
		}
		r.stdio[i] = os.NewFile(uintptr(fd), file.Name())
	}
	if terminal {
		_, _ = term.MakeRaw(int(r.stdio[unix.Stdin].Fd())) // it is a pseudo-terminal of the caller's
	}
	return r, nil
}

func (r *clientRelay) size() *pty.Winsize {
	if r == nil {
		return nil
	}
	r.sizing.Lock()
	defer r.sizing.Unlock()
	if !r.terminal {
		return nil
	}
	size, _ := pty.GetsizeFull(r.stdio[unix.Stdin]) // without one, the program's keeps its size
	return size
}

func (r *clientRelay) copyInput(frames *frameConn) {
	chunk := make([]byte, chunkSize)
	for more := true; more; _, more = <-r.taken {
		n, err := r.stdio[unix.Stdin].Read(chunk)
		if err != nil {
			frames.send(frame{End: true})
			return
		}
		frames.send(frame{Data: chunk[:n]})
	}
}

// take acts on a frame from the fabric. It fails if the program's output has nowhere to go.
func (r *clientRelay) take(received frame) error {
	if received.Taken {
		r.taken <- struct{}{}
		return nil
	}
	out := r.stdio[unix.Stdout]
	if received.File == unix.Stderr {
		out = r.stdio[unix.Stderr]
	}
	_, err := out.Write(received.Data)
	return err
}

func (r *clientRelay) close() {
	r.sizing.Lock()
	defer r.sizing.Unlock()
	r.terminal = false
	close(r.taken)
	closeFiles(r.stdio[:])
}
