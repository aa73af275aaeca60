//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// maxPipeSize is what Linux lets an ordinary user's pipe grow to.
const maxPipeSize = 1 << 20

// sureRoom fits in the smallest pipe that Linux makes, and in one atomic write.
const sureRoom = 4096

// Pipes may take one in pipeShare of our descriptors, so that devices can still be opened.
const pipeShare = 3

// Pipe carries records to a program. Its methods never block, and do nothing
// after the last close.
type Pipe struct {
	mu     sync.Mutex
	open   bool
	writer int
	// staged has the records that flush is to write.
	staged []byte
	flush  func()
	// mostUnread is at least the number of bytes that are staged or in the pipe.
	mostUnread int
}

func newPipe() (p *Pipe, reader int, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, 0, err
	}
	if err := unix.SetNonblock(ends[1], true); err != nil {
		closeAll(ends[:]...)
		return nil, 0, err
	}
	p = &Pipe{open: true, writer: ends[1]}
	p.flush = func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.writeStaged()
	}
	return p, ends[0], nil
}

// NewPipe installs, in the caller, a descriptor (close-on-exec) that it reads and
// polls natively. closed, unless nil, is called after its last close, and not if
// NewPipe fails.
func (c *Call) NewPipe(closed func()) (p *Pipe, fd int, err error) {
	if c.session == nil {
		return nil, 0, errors.ErrUnsupported
	}
	sup := c.session.host.sup
	defer func() {
		if err != nil {
			sup.pipeRoom.Add(1)
		}
	}()
	if sup.pipeRoom.Add(-1) < 0 {
		const cause = `programs have %d event and completion channels open, a third of softib's descriptors; raise "ulimit -n" before the fabric starts`
		return nil, 0, c.lacks(shortage{fmt.Sprintf(cause, sup.descriptorLimit/pipeShare), unix.ENFILE})
	}
	p, reader, err := newPipe()
	if err != nil {
		return nil, 0, err
	}
	defer unix.Close(reader)
	id, err := inodeAt(ownPath(reader))
	if err == nil {
		err = c.lacks(sup.checkRoom(p.writer))
	}
	if err == nil {
		fd, err = c.session.listener.add(c.id, reader, lowestFree, true)
	}
	if err == nil {
		sup.register(id, p)
		err = sup.watcher.once(p.writer, 0, func() {
			sup.unregister(id)
			p.close()
			sup.pipeRoom.Add(1)
			if closed != nil {
				closed()
			}
		})
	}
	if err != nil {
		sup.unregister(id)
		p.close()
		return nil, 0, err
	}
	return p, fd, nil
}

// Send queues one record, and reports whether there was room.
func (p *Pipe) Send(record []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.open {
		return false
	}
	p.writeStaged()
	sent := p.write(record)
	if unread, err := unix.IoctlGetInt(p.writer, unix.TIOCINQ); err == nil {
		p.mostUnread = unread
	}
	return sent
}

// Stage is Send with the system call put off until flush is called. It returns nil, and does nothing, unless
// the pipe is sure to have room. The caller then uses Send, which also finds out how much the program has read.
func (p *Pipe) Stage(record []byte) (flush func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.open || p.mostUnread+len(record) > sureRoom {
		return nil
	}
	p.staged, p.mostUnread = append(p.staged, record...), p.mostUnread+len(record)
	return p.flush
}

func (p *Pipe) writeStaged() {
	if p.open && len(p.staged) > 0 {
		p.write(p.staged) // it fails only if the program has closed its end
	}
	p.staged = p.staged[:0]
}

func (p *Pipe) write(record []byte) bool {
	_, err := unix.Write(p.writer, record)
	if errors.Is(err, unix.EAGAIN) && p.resize(maxPipeSize) {
		_, err = unix.Write(p.writer, record)
	}
	return err == nil
}

// Discard removes the unread records, each of the given size, for which drop is
// true, and returns their number.
func (p *Pipe) Discard(size int, drop func(record []byte) bool) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.open {
		return 0
	}
	p.writeStaged()
	unread, err := unix.IoctlGetInt(p.writer, unix.TIOCINQ)
	if err != nil || unread == 0 {
		return 0
	}
	reader, err := reopen(p.writer, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return 0
	}
	defer unix.Close(reader)
	records := make([]byte, unread)
	n, _ := unix.Read(reader, records)
	kept, dropped := records[:0], 0
	for record := range slices.Chunk(records[:max(n, 0)], size) {
		if len(record) == size && drop(record) {
			dropped++
		} else {
			kept = append(kept, record...)
		}
	}
	if len(kept) > 0 {
		_, _ = unix.Write(p.writer, kept) // they fitted a moment ago
	}
	return dropped
}

// resize sets the capacity, which the kernel rounds up.
func (p *Pipe) resize(size int) bool {
	_, err := unix.FcntlInt(uintptr(p.writer), unix.F_SETPIPE_SZ, size)
	return err == nil
}

func (p *Pipe) reopen(flags int) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.open {
		return 0, unix.EBADF
	}
	return reopen(p.writer, flags)
}

func (p *Pipe) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = false
	unix.Close(p.writer)
}
