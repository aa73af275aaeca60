//go:build linux

package supervisor

import (
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/linux/memmap"
	"github.com/softib/softib/internal/linux/stack"
)

// maxRawCopy is the largest copy that is made as a raw system call. Telling Go's scheduler
// of a call costs time, and pays only if the call is long.
const maxRawCopy = 256 << 10

// Range is a run of bytes in a program's memory.
type Range = dma.Range

// Process is the memory of one thread group. Any goroutine may use it, even after
// the process has ended. A copy is whole or fails: with EFAULT for a bad
// address, and with ESRCH once the process has ended or runs another program.
// Copies do not allocate.
type Process struct {
	pid   int
	host  *Host // nil for Self, whose memory is always open to us
	state atomic.Int32
	// liveThread is the thread through which we reach the memory once the first has exited.
	liveThread atomic.Int32
	slots      slots
	// stacks is nil until one is read.
	stacks atomic.Pointer[stack.Reader]
	// pins is the memory that adapters have registered.
	pins memmap.Pins

	mu    sync.Mutex // held to change state
	image image
	// atEnd is what to call when the process exits, and exited is set once it has.
	atEnd  []func()
	exited bool
}

// Self returns this process, for tests that drive a File with no program.
func Self() *Process { return &Process{pid: os.Getpid()} }

// Pid returns the thread group's id.
func (p *Process) Pid() int { return p.pid }

// Name returns the name that ps shows for the process.
func (p *Process) Name() string { return statusOf(p.pid).field("Name") }

// Read fills dst from addr.
func (p *Process) Read(dst []byte, addr uint64) error {
	return p.ReadV(dst, []Range{{Addr: addr, Len: uint64(len(dst))}})
}

// Write copies src to addr.
func (p *Process) Write(src []byte, addr uint64) error {
	return p.WriteV(src, []Range{{Addr: addr, Len: uint64(len(src))}})
}

// WriteInOrder copies first to addr, and then second after it. That is quicker than two ranges, which the kernel pins apart.
func (p *Process) WriteInOrder(first, second []byte, addr uint64) error {
	size := len(first) + len(second)
	switch n, errno := p.copy(unix.SYS_PROCESS_VM_WRITEV, []unix.Iovec{iovecOf(first), iovecOf(second)}, []Range{{Addr: addr, Len: uint64(size)}}, size); {
	case errno != 0:
		return errno
	case n < size:
		return unix.EFAULT
	}
	return nil
}

// ReadV gathers the ranges, whose lengths add up to len(dst), into dst.
func (p *Process) ReadV(dst []byte, from []Range) error {
	return p.copyWhole(unix.SYS_PROCESS_VM_READV, dst, from)
}

// WriteV scatters src over the ranges, in order. Their lengths add up to len(src).
func (p *Process) WriteV(src []byte, to []Range) error {
	return p.copyWhole(unix.SYS_PROCESS_VM_WRITEV, src, to)
}

func (p *Process) copyWhole(trap uintptr, local []byte, remote []Range) error {
	for len(local) > 0 {
		batch, size := remote, len(local)
		if len(remote) > dma.MaxVector {
			batch = remote[:dma.MaxVector]
			size = min(size, totalLen(batch))
		}
		switch n, errno := p.copy(trap, []unix.Iovec{iovecOf(local[:size])}, batch, size); {
		case errno != 0:
			return errno
		case n < size:
			return unix.EFAULT
		}
		local, remote = local[size:], remote[len(batch):]
	}
	return nil
}

func totalLen(ranges []Range) int {
	total := 0
	for _, r := range ranges {
		total += int(uint32(r.Len))
	}
	return total
}

func (p *Process) copy(trap uintptr, local []unix.Iovec, remote []Range, size int) (int, unix.Errno) {
	if !p.runs(0) {
		return 0, unix.ESRCH
	}
	n, errno := copyMemory(trap, p.pid, local, remote, size)
	if errno == unix.ESRCH {
		return copyMemory(trap, p.otherThread(), local, remote, size)
	}
	if errno == unix.EPERM {
		p.host.explainClosed(p.pid)
	}
	return n, errno
}

// otherThread finds a thread through which to reach the memory of a process
// whose first thread has exited.
func (p *Process) otherThread() int {
	if tid := int(p.liveThread.Load()); tid != 0 && unix.Tgkill(p.pid, tid, 0) == nil {
		return tid
	}
	tasks, _ := os.ReadDir(procPath(p.pid, "task"))
	for _, task := range tasks {
		if tid, err := strconv.ParseInt(task.Name(), 10, 32); err == nil && int(tid) != p.pid {
			p.liveThread.Store(int32(tid))
			return int(tid)
		}
	}
	return p.pid
}

func iovecOf(b []byte) unix.Iovec { return unix.Iovec{Base: unsafe.SliceData(b), Len: uint64(len(b))} }

// copyMemory makes one process_vm_readv or process_vm_writev, of about size bytes.
func copyMemory(trap uintptr, tid int, local []unix.Iovec, remote []Range, size int) (int, unix.Errno) {
	var (
		n     uintptr
		errno unix.Errno
	)
	if size <= maxRawCopy {
		n, _, errno = unix.RawSyscall6(trap, uintptr(tid), uintptr(unsafe.Pointer(unsafe.SliceData(local))), uintptr(len(local)),
			uintptr(unsafe.Pointer(unsafe.SliceData(remote))), uintptr(len(remote)), 0)
	} else {
		n, _, errno = unix.Syscall6(trap, uintptr(tid), uintptr(unsafe.Pointer(unsafe.SliceData(local))), uintptr(len(local)),
			uintptr(unsafe.Pointer(unsafe.SliceData(remote))), uintptr(len(remote)), 0)
	}
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
