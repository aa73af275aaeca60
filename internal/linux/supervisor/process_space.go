//go:build linux

package supervisor

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
)

// Space returns the process's memory as an adapter reaches it. The same process
// always gives an equal Space.
func (p *Process) Space() dma.Space { return (*space)(p) }

// space is a Process as a dma.Process.
type space Process

// Read implements dma.Space.
func (s *space) Read(into [][]byte, from []Range) int {
	return s.move(unix.SYS_PROCESS_VM_READV, into, from, true)
}

// Write implements dma.Space.
func (s *space) Write(from [][]byte, into []Range) int {
	return s.move(unix.SYS_PROCESS_VM_WRITEV, from, into, true)
}

// Pin implements dma.Process.
func (s *space) Pin(r Range, w dma.Watcher) dma.Pin { return s.pins.Pin(s, r, w) }

// OnDemand implements dma.Process.
func (s *space) OnDemand() dma.Process { return pagedSpace{s} }

// Ended implements dma.Process.
func (s *space) Ended() bool { return !(*Process)(s).runs(0) }

// pagedSpace is a space as on-demand paging reaches it.
type pagedSpace struct{ *space }

// Read implements dma.Space.
func (s pagedSpace) Read(into [][]byte, from []Range) int {
	return s.move(unix.SYS_PROCESS_VM_READV, into, from, false)
}

// Write implements dma.Space.
func (s pagedSpace) Write(from [][]byte, into []Range) int {
	return s.move(unix.SYS_PROCESS_VM_WRITEV, from, into, false)
}

// Pin implements dma.Process.
func (s pagedSpace) Pin(r Range, w dma.Watcher) dma.Pin { return s.pins.Follow(s, r, w) }

var longVectors = sync.Pool{New: func() any { return new([dma.MaxVector]unix.Iovec) }}

// move makes a copy. With force, it also reaches pages whose protection forbids that.
func (s *space) move(trap uintptr, locals [][]byte, remote []Range, force bool) int {
	p := (*Process)(s)
	if s.state.Load() == processInExec {
		if n, ok := p.copyDuringExec(trap, locals, remote); ok {
			return n
		}
	}
	var short [8]unix.Iovec
	vector := short[:]
	if len(locals) > len(short) {
		long := longVectors.Get().(*[dma.MaxVector]unix.Iovec)
		defer longVectors.Put(long)
		vector = long[:]
	}
	size := 0
	for i, local := range locals {
		vector[i] = iovecOf(local)
		size += len(local)
	}
	n, errno := p.copy(trap, vector[:len(locals)], remote, size)
	if n < size && force && (errno == 0 || errno == unix.EFAULT) {
		return p.forceCopy(trap, locals, remote, n)
	}
	return n
}

// forceCopy goes on with a copy that has stopped after done bytes, and returns the new total.
// It uses /proc/PID/mem, which ignores the protection of private memory, as debuggers need.
func (p *Process) forceCopy(trap uintptr, locals [][]byte, remote []Range, done int) int {
	mem, err := unix.Open(procPath(p.pid, "mem"), unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return done
	}
	defer unix.Close(mem)
	if !p.runs(0) { // the file may be that of the next program
		return done
	}
	return max(done, copyByFile(mem, trap, locals, remote, done))
}

// copyByFile makes a copy through an open /proc/PID/mem, leaving out the first skip bytes.
func copyByFile(mem int, trap uintptr, locals [][]byte, remote []Range, skip int) int {
	move := unix.Pread
	if trap == unix.SYS_PROCESS_VM_WRITEV {
		move = unix.Pwrite
	}
	return dma.Walk(locals, remote, func(local []byte, addr uint64) int {
		skipped := min(skip, len(local))
		skip -= skipped
		n, _ := move(mem, local[skipped:], int64(addr)+int64(skipped)) // a short copy is the failure
		return skipped + max(n, 0)
	})
}
