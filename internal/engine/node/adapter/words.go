package adapter

import (
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/wire"
)

// A long message is copied train by train. If its buffer does not start on an 8-byte boundary,
// each train ends inside a word. The types in this file keep such a word in one copy.

// restOfWord returns the number of bytes from an offset to the next 8-byte boundary.
func restOfWord(offset int) int { return -offset & (wordLen - 1) }

// endInWord returns how far into a word the job's segments end.
func (j *job) endInWord() int {
	last := j.Segments[len(j.Segments)-1]
	return (last.OffsetInWord() + int(last.Len)) % wordLen
}

// heldBack is the first part of a word, which is placed when the next train brings the rest.
type heldBack struct {
	bytes [wordLen]byte
	n     int
}

// submit has j place the held bytes and then data; j's segments must cover both. Unless whole is
// set, the start of an incomplete last word is held back in turn, for the next train to complete.
func (h *heldBack) submit(j *job, data []byte, whole bool) {
	if !j.hasMemory() || j.length() != h.n+len(data) { // the payload is simulated, or was placed early
		h.n = 0
		j.submit()
		return
	}
	if h.n > 0 {
		data = h.completeWord(j, data)
	}
	if !whole {
		last := &j.Segments[len(j.Segments)-1]
		h.n = min(j.endInWord(), int(last.Len))
		last.Len -= uint64(h.n)
		data = data[:len(data)-copy(h.bytes[:], data[len(data)-h.n:])]
	}
	if j.place(data); whole && j.qp.chaos != nil && len(data) > 0 {
		j.qp.chaos.disorder(j)
	}
	j.submit()
}

// completeWord moves the first word of j to a job of its own, and returns the rest of data.
func (h *heldBack) completeWord(j *job, data []byte) []byte {
	s := &j.Segments[0]
	size := max(h.n, min(int(s.Len), wordLen-s.OffsetInWord()))
	word := j.qp.newJob(j.then)
	word.psn, word.request = j.psn, j.request
	word.add(dma.Segment{Space: s.Space, Range: dma.Range{Addr: s.Addr, Len: uint64(size)}})
	word.place(append(append(word.small[:0], h.bytes[:h.n]...), data[:size-h.n]...))
	word.submit()
	s.Addr, s.Len = s.Addr+uint64(size), s.Len-uint64(size)
	data, h.n = data[size-h.n:], 0
	return data
}

// readAhead is the last part of a word, which was fetched with the train that carries the
// first part. The next train carries these bytes, and not those that it fetched later.
type readAhead struct {
	bytes [wordLen]byte
	n     int
	psn   wire.PSN // of the next train
}

// finishWord extends j's segments, which end at offset in a list of the given length, to the
// end of their last word. It does nothing if the list goes on at another address.
func (j *job) finishWord(pd *PD, sges []SGE, offset, length int) {
	if offset == length {
		return
	}
	count := len(j.Segments)
	_ = pd.resolve(j, sges, offset, min(restOfWord(j.endInWord()), length-offset), 0) // the next train reports a problem
	j.Segments = j.Segments[:count]
}

// apply gives j's train the bytes that were read ahead for it, and keeps those that j has read ahead.
func (a *readAhead) apply(j *job) {
	if j.Kind != dma.Fetch {
		return
	}
	t := j.train
	if a.n > 0 && a.psn == t.PSN && !t.Opcode.Has(wire.Starts) {
		copy(j.Data, a.bytes[:a.n])
	}
	a.n, a.psn = copy(a.bytes[:], j.Data[t.Len:]), t.PSN.Add(t.Count)
}
