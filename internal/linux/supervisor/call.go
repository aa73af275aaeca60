//go:build linux

package supervisor

import (
	"bytes"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Call is a system call in progress. It is valid until the method returns.
type Call struct {
	// Process is the caller.
	Process *Process
	// Thread is the id of the calling thread.
	Thread int

	notification
	session  *session
	turn     uint64
	parkedAt time.Time
	response response
	// shortage is the cause of the call's failure, if that is a lack of something.
	shortage string
	// dirs lasts from call to call, since a receiver uses one Call for all.
	dirs dirCache
	// held is the signal that the tracer holds for the caller, if any.
	held *heldSignal
	// written is the device that the call wrote to, if any.
	written *Descriptor
	text    [unix.PathMax]byte
}

// Long says that the call will take a while, so that another thread serves the rest of the
// caller's process tree meanwhile. That costs tens of microseconds; without it, the others
// wait for up to 20 ms. The call may then wait in Go, as on a channel, which takes no thread.
// It must not wait in a system call.
func (c *Call) Long() {
	if c.session != nil && c.turn != 0 {
		c.session.replaceReceiver(c.turn)
		runtime.UnlockOSThread()
	}
}

// Pipe returns the Pipe that the caller knows as fd, or nil.
func (c *Call) Pipe(fd int) *Pipe {
	p, _ := c.objectAt(fd).(*Pipe)
	return p
}

// File returns the open device that the caller knows as fd, or nil.
func (c *Call) File(fd int) File {
	if d, ok := c.objectAt(fd).(*Descriptor); ok {
		return d.file
	}
	return nil
}

// objectAt returns the Descriptor or Pipe that the caller knows as fd, or nil.
func (c *Call) objectAt(fd int) any {
	if c.session == nil || fd < 0 {
		return nil
	}
	id, err := inodeAt(fdPath(c.Thread, fd))
	if err != nil {
		return nil
	}
	return c.session.host.sup.registered(id)
}

func (c *Call) arg(i int) uint64 { return c.args[i] }
func (c *Call) intArg(i int) int { return int(int32(c.args[i])) }

func (c *Call) answer(r reply) {
	if r.errno != 0 {
		r = c.explainFailure(r)
	}
	c.shortage = ""
	c.response = response{c.id, r}
	c.session.listener.send(&c.response)
}

// peek and poke read and write the caller's memory. They work before identify has found its Process.
func (c *Call) peek(dst []byte, addr uint64) bool {
	return c.copy(unix.SYS_PROCESS_VM_READV, dst, addr) == 0
}

func (c *Call) poke(addr uint64, src []byte) bool {
	return c.copy(unix.SYS_PROCESS_VM_WRITEV, src, addr) == 0
}

func (c *Call) copy(trap uintptr, local []byte, addr uint64) unix.Errno {
	errno := copyRange(trap, c.Thread, local, addr)
	if errno == unix.EPERM {
		c.session.host.explainClosed(c.Thread)
	}
	return errno
}

// copyFrom reads a thread's memory.
func copyFrom(tid int, dst []byte, addr uint64) unix.Errno {
	return copyRange(unix.SYS_PROCESS_VM_READV, tid, dst, addr)
}

func copyRange(trap uintptr, tid int, local []byte, addr uint64) unix.Errno {
	n, errno := copyMemory(trap, tid, []unix.Iovec{iovecOf(local)}, []Range{{Addr: addr, Len: uint64(len(local))}}, len(local))
	if errno == 0 && n < len(local) {
		return unix.EFAULT
	}
	return errno
}

// answerWithData answers with n, after copying data to the caller.
func (c *Call) answerWithData(addr uint64, data []byte, n int) reply {
	if !c.poke(addr, data) {
		return fail(unix.EFAULT)
	}
	return value(n)
}

// peekString reads a path, which stays valid until the next is read.
func (c *Call) peekString(addr uint64) ([]byte, bool) {
	const usual, page = 256, 4096
	for have := 0; have < len(c.text) && addr != 0; {
		next := addr + uint64(have)
		piece := c.text[have:min(len(c.text), have+usual, have+page-int(next%page))]
		if !c.peek(piece, next) {
			break
		}
		if end := bytes.IndexByte(piece, 0); end >= 0 {
			return c.text[:have+end], true
		}
		have += len(piece)
	}
	return nil, false
}

// answerWithFile gives the caller our descriptor fd as the result of an open with the given flags.
func (c *Call) answerWithFile(fd, flags int) reply {
	defer unix.Close(fd)
	return result(c.session.listener.add(c.id, fd, lowestFree, flags&unix.O_CLOEXEC != 0))
}
