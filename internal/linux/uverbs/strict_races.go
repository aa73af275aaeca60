//go:build linux

package uverbs

import (
	"bytes"
	"slices"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
)

const (
	// lookBack is how many waiting requests a new one is compared with.
	lookBack = 64
	// overlapLen is how much of the bytes that two requests both write is compared, at each end.
	overlapLen = 4 << 10
)

// raceState is what the checks of this file know of a request.
type raceState struct {
	// remote is the peer's memory that it names. Its Space is nil if we cannot see that.
	remote piece
	// copies is the data that a write or a read moves.
	copies []transfer
	// word is what the target of an atomic operation held at the doorbell, if wordRead is set.
	// Served is how many writes and atomic operations the adapter of target had served by then.
	word     [dma.WordLen]byte
	wordRead bool
	target   *adapter.Adapter
	served   uint64
}

// A transfer is a run of bytes that a request copies. Either Space may be nil.
type transfer struct{ from, to dma.Segment }

// common returns the addresses that two segments share.
func common(a, b dma.Segment) dma.Range {
	if a.Space == nil || a.Space != b.Space {
		return dma.Range{}
	}
	return a.Overlap(b.Range)
}

func (r *watchedRequest) isWrite() bool {
	return r.Op == adapter.OpWrite || r.Op == adapter.OpWriteImm
}

// fetches reports whether a request brings data back into its pieces.
func fetches(op adapter.Op) bool { return op == adapter.OpRead || op.IsAtomic() }

// checkRaces compares a new request with those that are waiting.
func (b *sendBuffers) checkRaces(r *watchedRequest) {
	if peer := r.q.peer(); peer != nil && (r.isWrite() || fetches(r.Op)) {
		r.races.target = peer.context.Adapter
		r.races.remote = locate(r.races.target, r.RKey, r.RemoteAddr, uint64(len(r.Data))+r.length())
	}
	b.checkFence(r)
	switch {
	case r.Op.IsAtomic():
		r.readWord()
	case r.races.remote.Space != nil:
		r.listCopies()
		b.checkOtherWriters(r)
	}
}

// checkFence looks for an earlier read or atomic operation of the QP that r must wait for.
func (b *sendBuffers) checkFence(r *watchedRequest) {
	if r.Flags&adapter.Fence != 0 || !r.sendsData() {
		return
	}
	for _, earlier := range b.outstanding[max(b.started, len(b.outstanding)-lookBack):] {
		if !fetches(earlier.Op) {
			continue
		}
		shared, how := common(earlier.races.remote.Segment, r.races.remote.Segment), "overwrites the peer's memory at %#x, which an earlier %v has yet to read"
		for _, filled := range earlier.pieces {
			for _, sent := range r.pieces {
				if both := common(filled.Segment, sent.Segment); both.Len > 0 {
					shared, how = both, "sends the memory at %#x, which an earlier %v has yet to fill"
				}
			}
		}
		if shared.Len > 0 {
			f := r.finding(finding.MissingFence, "a %v without IBV_SEND_FENCE "+how, r.Op, shared.Addr, earlier.Op)
			f.Related = slices.Insert(f.Related, 0, earlier.site("the earlier request was posted at"))
			r.summed = false
			b.report(r, f)
			return
		}
	}
}

func (r *watchedRequest) listCopies() {
	remote := r.races.remote.Segment
	add := func(local dma.Segment) {
		remote.Len = local.Len
		if r.isWrite() {
			r.races.copies = append(r.races.copies, transfer{local, remote})
		} else {
			r.races.copies = append(r.races.copies, transfer{remote, local})
		}
		remote.Addr += local.Len
	}
	if len(r.Data) > 0 {
		add(dma.Segment{Space: &dma.Bytes{Data: r.Data}, Range: dma.Range{Len: uint64(len(r.Data))}})
	}
	for _, p := range r.pieces {
		add(p.Segment)
	}
}

// checkOtherWriters looks for a waiting request of another QP, on any host, that writes other data to the same bytes.
// Benchmarks write the same data over and over, and then the order does not matter.
func (b *sendBuffers) checkOtherWriters(r *watchedRequest) {
	s := r.q.context.strictness()
	s.writers = slices.DeleteFunc(s.writers, func(w *watchedRequest) bool { return !w.waiting })
	for _, other := range slices.Backward(s.writers) {
		if other.q == r.q || !other.q.isSending() {
			continue
		}
		if shared, differs := s.clash(r, other); differs {
			f := r.finding(finding.UnorderedWrites, "a %v puts other data in %d bytes at %#x than a %v of QP %#x on %s, which has not completed",
				r.Op, shared.Len, shared.Addr, other.Op, uint32(other.q.Number()), other.q.context.Adapter.Place().Host)
			f.Related = slices.Insert(f.Related, 0, other.site("the other request was posted at"))
			b.report(r, f)
			break
		} else if shared.Len > 0 {
			break // each comparison costs system calls, and that request has been compared with the one before it
		}
	}
	s.writers = append(s.writers[max(len(s.writers)+1-lookBack, 0):], r)
}

// clash returns some bytes that both requests write, and whether they put different data there.
func (s *Strictness) clash(a, b *watchedRequest) (shared dma.Range, differs bool) {
	for _, x := range a.races.copies {
		for _, y := range b.races.copies {
			both := common(x.to, y.to)
			if both.Len == 0 {
				continue
			}
			n := min(both.Len, overlapLen)
			one, other := s.scratch[:n], s.scratch[n:2*n]
			for _, addr := range slices.Compact([]uint64{both.Addr, both.End() - n}) {
				if x.read(one, addr) && y.read(other, addr) && !bytes.Equal(one, other) {
					return both, true
				}
			}
			shared = both
		}
	}
	return shared, false
}

// read gives the data that t would put at an address.
func (t *transfer) read(data []byte, to uint64) bool {
	return readAt(t.from.Space, data, t.from.Addr+to-t.to.Addr)
}

// served counts the requests by which peers have changed an adapter's memory at an address of their choice.
func served(a *adapter.Adapter) (n uint64) {
	for _, p := range a.Ports {
		if p != nil {
			n += p.HW(node.AtomicRequests) + p.HW(node.WriteRequests)
		}
	}
	return n
}

func (r *watchedRequest) readWord() {
	if s := &r.races; s.remote.Space != nil && s.remote.Len <= dma.WordLen && !s.target.Copying() {
		s.wordRead, s.served = readAt(s.remote.Space, s.word[:s.remote.Len], s.remote.Addr), served(s.target)
	}
}

// checkAtomicWord reports a change of the word that r is about to work on, unless its adapter may have made that change.
func (b *sendBuffers) checkAtomicWord(r *watchedRequest) {
	var now [dma.WordLen]byte
	s := &r.races
	if !s.wordRead || served(s.target) != s.served || !readAt(s.remote.Space, now[:s.remote.Len], s.remote.Addr) || now == s.word {
		return
	}
	f := r.q.Finding(finding.MixedAtomics, r.Posted, "the word at %#x on %s was changed by a processor, or by another adapter, while a %v on it was in flight",
		s.remote.Addr, s.target.Place().Host, r.Op)
	if s.remote.region != nil {
		f.Object, f.Related = s.remote.region.String(), append(f.Related, s.remote.region.Site())
	}
	b.report(r, f)
}
