//go:build linux

package supervisor

import (
	"golang.org/x/sys/unix"
)

// The states of a Process. A successful execve ends the Process, so that the old program's
// registrations never reach the new program's memory. We see execve begin, but not its result.
// So the state is processInExec until we can tell whether the old address space has gone.
const (
	processLive = iota
	processInExec
	processGone
)

// image holds on to a process's address space during an execve.
type image struct {
	mem    int // /proc/TID/mem, which reads as empty once that address space is gone
	thread int
}

func (p *Process) beginExec(tid int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state.Load() != processLive {
		return
	}
	if mem, err := unix.Open(procPath(tid, "mem"), unix.O_RDWR|unix.O_CLOEXEC, 0); err == nil {
		p.image = image{mem, tid}
		p.state.Store(processInExec)
	}
}

// runs reports whether the process is still the same program. caller is a thread
// that is known not to be in execve, or 0.
func (p *Process) runs(caller int) bool {
	return p.state.Load() == processLive || p.survivedExec(caller)
}

func (p *Process) survivedExec(caller int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state.Load() == processInExec {
		var probe [1]byte
		if n, err := unix.Pread(p.image.mem, probe[:], 0); n == 0 && err == nil {
			p.become(processGone)
		} else if caller == p.image.thread {
			p.become(processLive)
		}
	}
	return p.state.Load() != processGone
}

// copyDuringExec copies to or from the old address space, and reports false if the execve is over.
// A copy by process id would reach the new program's memory as soon as that exists.
func (p *Process) copyDuringExec(trap uintptr, locals [][]byte, remote []Range) (n int, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state.Load() != processInExec {
		return 0, false
	}
	return copyByFile(p.image.mem, trap, locals, remote, 0), true
}

func (p *Process) end() {
	if reader := p.stacks.Load(); reader != nil {
		reader.Close()
	}
	p.mu.Lock()
	p.become(processGone)
	p.exited = true
	p.mu.Unlock()
	for _, f := range p.atEnd {
		f()
	}
}

// AtEnd has f called when the process exits, as File.Close is. If it has exited, f runs on a new goroutine.
func (p *Process) AtEnd(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.exited {
		go f()
	} else {
		p.atEnd = append(p.atEnd, f)
	}
}

func (p *Process) become(state int32) {
	if p.state.Swap(state) == processInExec {
		unix.Close(p.image.mem)
	}
}
