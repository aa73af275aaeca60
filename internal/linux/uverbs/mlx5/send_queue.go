//go:build linux

package mlx5

import (
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/uverbs"
)

const (
	// A send ring is made of blocks, which NVIDIA calls WQEBBs. A WQE takes whole blocks,
	// and is made of segments.
	blockSize   = 64
	segmentSize = 16
	// maxWQE is the most bytes in a send WQE.
	maxWQE = uverbs.ConnectXRequestSize
)

// A control is the first word of a send WQE, which is also what its doorbell says.
type control uint64

func (c control) opcode() uint8  { return uint8(c >> 32) }
func (c control) index() uint16  { return uint16(c >> 40) }
func (c control) qpn() uint32    { return uint32(c) >> 8 }
func (c control) size() int      { return int(c&0x3F) * segmentSize }
func (c control) blocks() uint16 { return uint16(max(c.size()+blockSize-1, blockSize) / blockSize) }

// A sendQueue is the ring of a QP's send requests. Its positions count blocks, and wrap at 65,536.
type sendQueue struct {
	ring   buffer
	blocks uint16
	record record
	// The adapter has taken the WQEs before next. Those before posted are known to be complete.
	next, posted uint16
	// given counts the requests that the adapter has taken and not retired.
	given  int
	format wqeFormat
	window *window
}

// A window is a copy of the next blocks of one send ring. All of a context's rings take turns with it.
type window struct {
	of    *sendQueue
	from  uint16
	bytes []byte
	room  [4 * maxWQE]byte
}

func (q *sendQueue) offset(position uint16) int { return int(position&(q.blocks-1)) * blockSize }

// announce notes that the blocks before a position are posted, and reports whether any is new.
// A position that is behind, or more than a ring ahead, is from a stale or damaged doorbell.
func (q *sendQueue) announce(position uint16) bool {
	if ahead := position - q.next; ahead > q.blocks || ahead <= q.posted-q.next {
		return false
	}
	q.posted = position
	return true
}

// confirms reports whether the ring holds the WQE that a doorbell describes. If so, the doorbell
// was written whole, and the record need not be read. From a private ring it copies all the new
// WQEs, so that one system call serves for both.
func (q *sendQueue) confirms(c control) bool {
	if q.ring.shared != nil {
		return q.blocks > 0 && q.controlAt(c.index()) == c
	}
	start := int(c.index()-q.next) * blockSize
	end := start + int(c.blocks())*blockSize
	if end > min(len(q.window.room), int(q.blocks)*blockSize) {
		return false
	}
	if wqes := q.copyBlocks(end); wqes != nil && control(be.Uint64(wqes[start:])) == c {
		return true
	}
	q.window.of = nil // it may hold blocks that are not posted yet
	return false
}

// mayHaveMore is false if a shared ring shows that nothing follows what was announced.
func (q *sendQueue) mayHaveMore() bool {
	if q.ring.shared == nil || q.blocks == 0 {
		return q.blocks > 0
	}
	c := q.controlAt(q.posted)
	return c.index() == q.posted && c.size() > 0
}

func (q *sendQueue) controlAt(position uint16) control {
	return control(bigEndian(wordAt(q.ring.shared, q.offset(position)).Load()))
}

// Next implements adapter.SendQueue.
func (q *sendQueue) Next(wr *adapter.SendWR) bool {
	if q.next == q.posted {
		return false
	}
	wqe, position := q.copyNext(), q.next
	if wqe == nil {
		q.next = q.posted
		return false
	}
	c := control(be.Uint64(wqe))
	q.given++
	wr.ID = requestID(position, c.opcode())
	if c.size() == 0 || c.size() > len(wqe) {
		q.next, wr.Malformed = q.posted, "its control segment gives a size of 0, or more than the doorbell announced"
		return true
	}
	q.next += c.blocks()
	q.format.decode(wr, wqe[:c.size()])
	return true
}

// copyNext returns a copy of the next WQE, or of as much of it as is posted, and maybe more.
// From a private ring it copies ahead, so that one system call serves many requests.
func (q *sendQueue) copyNext() []byte {
	w, posted := q.window, int(q.posted-q.next)*blockSize
	if q.ring.shared != nil {
		return q.copyBlocks(min(posted, int(q.controlAt(q.next).blocks())*blockSize))
	}
	if skip := int(q.next-w.from) * blockSize; w.of == q && skip < len(w.bytes) {
		if rest := w.bytes[skip:]; control(be.Uint64(rest)).size() <= len(rest) {
			return rest
		}
	}
	return q.copyBlocks(min(posted, len(w.room)))
}

// copyBlocks fills the window with size bytes from the next position on, round the ring's end.
func (q *sendQueue) copyBlocks(size int) []byte {
	w, start := q.window, q.offset(q.next)
	w.of, w.from, w.bytes = q, q.next, w.room[:size]
	first := min(size, int(q.blocks)*blockSize-start)
	if !q.ring.read(w.bytes[:first], start) || first < size && !q.ring.read(w.bytes[first:], 0) {
		w.bytes = nil
	}
	return w.bytes
}

// Retire implements adapter.SendQueue. The provider frees a slot when it polls the completion.
func (q *sendQueue) Retire() { q.given-- }

// unread counts the WQEs that are posted, and that the adapter has not taken.
func (q *sendQueue) unread() (n int) {
	var word [8]byte
	for at := 0; at < int(q.posted-q.next) && q.ring.read(word[:], q.offset(q.next+uint16(at))); n++ {
		at += int(control(be.Uint64(word[:])).blocks())
	}
	return n
}

// Reset implements adapter.SendQueue. The provider then starts again at position 0.
func (q *sendQueue) Reset() {
	q.next, q.posted, q.given = 0, 0, 0
	if q.window.of == q {
		q.window.of = nil
	}
}

// requestID is what a CQE must repeat of a send WQE. The program's own wr_id never leaves the provider.
func requestID(position uint16, opcode uint8) uint64 { return uint64(opcode)<<16 | uint64(position) }
