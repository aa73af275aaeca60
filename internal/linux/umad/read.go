//go:build linux

package umad

import (
	"sync"
	"syscall"

	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// maxUnread bounds the bytes that wait to be read: about 200,000 MADs, as in Linux.
// One more message of any length is always taken.
const maxUnread = 64 << 20

var records = sync.Pool{New: func() any { return new(record) }}

// An inbox is the records that a program has yet to read. It has its own lock, so
// that reading does not need the fabric's.
type inbox struct {
	setReady func(bool)
	// announce is showState, for Fabric.AfterUnlock.
	announce func()

	mu          sync.Mutex
	first, last *record
	size        int
}

// add queues r, and reports whether there was room. If r is the only record, the caller must call showState.
func (in *inbox) add(r *record) (added, only bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.size > maxUnread {
		return false, false
	}
	in.size += cap(r.bytes)
	if r.next = nil; in.first == nil {
		in.first = r
	} else {
		in.last.next = r
	}
	in.last = r
	return true, in.first == r
}

// showState makes the descriptor readable if there is a record.
func (in *inbox) showState() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.setReady(in.first != nil)
}

// take removes the first record, or returns nil.
func (in *inbox) take() *record {
	in.mu.Lock()
	defer in.mu.Unlock()
	r := in.first
	if r != nil {
		in.size -= cap(r.bytes)
		if in.first = r.next; in.first == nil {
			in.setReady(false)
		}
	}
	return r
}

// putBack undoes take.
func (in *inbox) putBack(r *record) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.size += cap(r.bytes)
	if r.next, in.first = in.first, r; r.next == nil {
		in.last = r
		in.setReady(true)
	}
}

func (f *file) received(a *agent, msg *madport.Message) {
	h := headerFrom(&msg.From)
	h.ID, h.Length = a.id, uint32(f.headerSize()+len(msg.MAD))
	f.queue(&h, msg.MAD)
}

func (f *file) queue(h *abi.UserMADHdr, data []byte) {
	r, size := records.Get().(*record), f.headerSize()
	r.resize(size + len(data))
	copy(r.bytes, bytesOf(h, size))
	copy(r.bytes[size:], data)
	switch added, only := f.inbox.add(r); {
	case only:
		f.port.fabric.AfterUnlock(f.inbox.announce)
	case !added:
		f.port.explain("a MAD was dropped: the program has left %d MiB of them unread", maxUnread>>20)
	}
}

// Read implements supervisor.File. A buffer too short for an RMPP message gets its
// first packet, whose header gives the length, and ENOSPC; the message stays queued.
func (f *file) Read(c *supervisor.Call, addr uint64, size int) (int, error) {
	headerSize := f.headerSize()
	if size < headerSize {
		return 0, syscall.EINVAL
	}
	r := f.inbox.take()
	if r == nil {
		return 0, supervisor.ErrWait
	}
	n, least := len(r.bytes), min(len(r.bytes), headerSize+mad.Size)
	var err error
	switch {
	case size >= n:
		err = c.Process.Write(r.bytes, addr)
	case size < least:
		err = syscall.EINVAL
	default:
		if err = c.Process.Write(r.bytes[:least], addr); err == nil {
			err = syscall.ENOSPC
		}
	}
	if err != nil {
		f.inbox.putBack(r)
		return 0, err
	}
	r.bytes, r.next = nil, nil
	records.Put(r)
	return n, nil
}
