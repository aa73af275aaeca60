//go:build linux

package supervisor

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/hang"
)

// mostAwaited bounds the descriptors of one poll, select or epoll that are looked at.
const mostAwaited = 1024

func (id inode) file() hang.File { return hang.File{id.dev, id.ino} }

// File identifies the pipe as Process.Threads does. It is zero after the last close.
func (p *Pipe) File() hang.File {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.open {
		return hang.File{}
	}
	id, _ := inodeAt(ownPath(p.writer)) // it is open
	return id.file()
}

// File identifies the open device as Process.Threads does.
func (d *Descriptor) File() hang.File { return d.id.file() }

// Threads yields what each thread does, the first thread first. It reads /proc, and disturbs none.
func (p *Process) Threads(yield func(hang.Thread) bool) {
	entries, _ := os.ReadDir(procPath(p.pid, "task")) // none, if it has ended
	var ids []int
	for _, entry := range entries {
		if tid, err := strconv.Atoi(entry.Name()); err == nil && tid != p.pid {
			ids = append(ids, tid)
		}
	}
	for _, tid := range slices.Insert(ids, 0, p.pid) {
		status := readProcFile(p.pid, "task/"+strconv.Itoa(tid)+"/status")
		if !status.alive() {
			continue
		}
		t := hang.Thread{ID: tid, Switches: status.number("voluntary_ctxt_switches", 10)}
		if status.field("State")[0] == 'T' {
			t.Doing = hang.Stopped
		} else if call, asleep := callOf(tid); asleep {
			p.describeSleep(&t, call)
		}
		if !yield(t) {
			return
		}
	}
}

// MayHaveTimer reports whether the process has a POSIX timer, or a handler for SIGALRM. Linux does not show whether an alarm is set.
func (p *Process) MayHaveTimer() bool {
	return statusOf(p.pid).number("SigCgt", 16)&(1<<(unix.SIGALRM-1)) != 0 || bytes.Contains(readProcFile(p.pid, "timers"), []byte("ID:"))
}

func (p *Process) describeSleep(t *hang.Thread, call systemCall) {
	const futexWait, futexWaitBitset, futexOperation = 0, 9, 0x7f
	var fds []int
	switch args := call.args; call.nr {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_WRITE:
		fds, t.Endless, t.Writing = []int{int(int32(args[0]))}, true, call.nr == unix.SYS_WRITE
	case sysPollNumber:
		fds, t.Endless = p.polled(args[0], args[1]), int32(args[2]) < 0
	case unix.SYS_PPOLL:
		fds, t.Endless = p.polled(args[0], args[1]), args[2] == 0
	case sysSelectNumber, unix.SYS_PSELECT6:
		fds, t.Endless = p.selected(args[0], args[1]), args[2]|args[3]|args[4] == 0
	case sysEpollWaitNumber, unix.SYS_EPOLL_PWAIT:
		fds, t.Endless = epolled(t.ID, int(int32(args[0])), 0), int32(args[3]) < 0
	case unix.SYS_EPOLL_PWAIT2:
		fds, t.Endless = epolled(t.ID, int(int32(args[0])), 0), args[3] == 0
	case unix.SYS_FUTEX:
		operation := args[1] & futexOperation
		t.Doing, t.Endless = hang.Locked, (operation == futexWait || operation == futexWaitBitset) && args[3] == 0
		return
	case unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP:
		t.Doing = hang.Napping
		return
	case unix.SYS_SCHED_YIELD:
		return
	}
	if t.Doing = hang.Reading; len(fds) == 0 || len(fds) >= mostAwaited {
		t.Doing, t.Endless = hang.Sleeping, false
		return
	}
	for _, fd := range fds {
		// A descriptor that has been closed since is a file that we know nothing of.
		id, err := inodeAt(fdPath(t.ID, fd))
		if err != nil {
			id = inode{ino: 1}
		}
		t.Files = append(t.Files, id.file())
	}
}

func (p *Process) polled(addr, n uint64) (fds []int) {
	if n == 0 || n >= mostAwaited {
		return nil
	}
	list := make([]unix.PollFd, n)
	if p.Read(unsafe.Slice((*byte)(unsafe.Pointer(&list[0])), len(list)*int(unsafe.Sizeof(list[0]))), addr) != nil {
		return nil
	}
	for _, entry := range list {
		if entry.Fd >= 0 {
			fds = append(fds, int(entry.Fd))
		}
	}
	return fds
}

func (p *Process) selected(n, addr uint64) (fds []int) {
	var set unix.FdSet
	if n > mostAwaited || addr == 0 || p.Read(bytesOf(&set)[:(n+7)/8], addr) != nil {
		return nil
	}
	for fd := range int(n) {
		if set.IsSet(fd) {
			fds = append(fds, fd)
		}
	}
	return fds
}

// epolled lists an epoll's descriptors. In place of another epoll it lists that one's, as UCX nests them.
func epolled(tid, epoll, depth int) (fds []int) {
	const deepest = 2
	for line := range bytes.Lines(readProcFile(tid, "fdinfo/"+strconv.Itoa(epoll))) {
		fields := strings.Fields(string(line))
		if len(fields) < 2 || fields[0] != "tfd:" || len(fds) >= mostAwaited {
			continue
		}
		fd, _ := strconv.Atoi(fields[1])
		if depth < deepest {
			if inner := epolled(tid, fd, depth+1); len(inner) > 0 {
				fds = append(fds, inner...)
				continue
			}
		}
		fds = append(fds, fd)
	}
	return fds
}
