//go:build linux

package uverbs

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
)

// A request is waiting from its doorbell until the adapter takes it. No peer has its data then, nor after an
// RNR NAK, so the program cannot know that it is done, and whatever it does to the request's memory is a
// mistake. Later, a peer's reply may tell the program of the delivery before the completion does. Sound
// programs rely on that, so the checks here and in strict_races.go look only at those times.

const (
	// A context's first wholeBytes of send buffers are compared whole. After that, only sampleLen
	// bytes at each end of a piece are.
	wholeBytes = 16 << 20
	sampleLen  = 16 << 10
	// minWait is the shortest wait after which a request's memory is read again.
	minWait = 20 * clock.Microsecond
	// pausePerKiB spaces the comparisons of requests that are sent again and again, so that they take little of the fabric's time.
	pausePerKiB = 2 * clock.Microsecond
)

// sendBuffers watches the memory of a QP's outstanding send requests.
type sendBuffers struct {
	// outstanding is in order of posting. The adapter has taken the first started of them.
	outstanding []*watchedRequest
	started     int
	// compareAgain is the earliest time at which requests that are sent again are compared.
	compareAgain clock.Time
	// reported has the mistakes that each place in the program has made.
	reported map[mistake]bool
}

type mistake struct {
	kind *finding.Kind
	site *finding.Stack
}

// A watchedRequest is a send request, and what its memory held at its doorbell.
type watchedRequest struct {
	adapter.SendWR
	q       *QP
	at      clock.Time
	waiting bool
	pieces  []piece
	// sum is the checksum of the data to send, if summed is set. Whole says that it covers more than samples.
	sum           uint32
	summed, whole bool
	races         raceState
}

// A piece is the memory of one SGE. Its Space is nil if the key does not cover it, or the registration is stale.
type piece struct {
	dma.Segment
	region *adapter.Region
}

// locate returns the memory that a key of an adapter gives to some addresses.
func locate(a *adapter.Adapter, key uint32, addr, n uint64) piece {
	s, r := a.Locate(key, addr, n)
	if r != nil {
		if _, change := r.Stale(s.Range, false); change != nil {
			s.Space = nil
		}
	}
	return piece{s, r}
}

// posted is called for each request at its doorbell. Wr and its slices are not reused.
func (b *sendBuffers) posted(q *QP, wr *adapter.SendWR) {
	c := q.context
	r := &watchedRequest{SendWR: *wr, q: q, at: c.Adapter.Env.Clock.Now(), waiting: true}
	if q.isSending() {
		if wr.Flags&adapter.Inline == 0 {
			for _, e := range wr.SGEs {
				r.pieces = append(r.pieces, locate(c.Adapter, e.LKey, e.Addr, uint64(e.Len)))
			}
		}
		// A fenced request may wait for a read to fill its buffer.
		if r.sendsData() && wr.Flags&adapter.Fence == 0 {
			r.whole = c.comparedWhole+r.length() <= wholeBytes
			if r.sum, r.summed = r.checksum(); r.whole {
				c.comparedWhole += r.length()
			}
		}
		q.checkConnection(wr)
		b.checkRaces(r)
	}
	b.outstanding = append(b.outstanding, r)
}

// taken is called when the adapter takes the oldest waiting request.
func (b *sendBuffers) taken(q *QP) {
	r := b.outstanding[b.started]
	b.started++
	if r.waiting = false; !q.isSending() {
		return
	}
	if q.context.Adapter.Env.Clock.Now()-r.at >= minWait {
		b.compare(r)
		b.checkAtomicWord(r)
	}
}

// retired is called when the oldest request is done, before any completion for it.
func (b *sendBuffers) retired() {
	b.outstanding[0] = nil
	b.outstanding, b.started = b.outstanding[1:], b.started-1
}

// Resending implements adapter.Owner. The peer has refused the oldest request, so it has none of the outstanding ones.
func (q *QP) Resending() {
	if q.strict == nil || !q.isSending() {
		return
	}
	b, now := &q.strict.buffers, q.context.Adapter.Env.Clock.Now()
	if now < b.compareAgain {
		return
	}
	b.compareAgain = now
	for _, r := range b.outstanding {
		b.compare(r)
		b.compareAgain += minWait + clock.Time(r.length()>>10)*pausePerKiB
	}
}

// reset is called when the QP is reset or destroyed.
func (b *sendBuffers) reset() {
	for _, r := range b.outstanding {
		r.waiting = false
	}
	b.outstanding, b.started = nil, 0
}

// isSending reports false if the QP would only flush a request.
func (q *QP) isSending() bool { return q.State() == adapter.RTS || q.State() == adapter.SQD }

func (q *QP) port() *node.Port { return q.context.Adapter.Port(q.Query().Path.Port) }

// report raises a finding about r, once for each kind and place.
func (b *sendBuffers) report(r *watchedRequest, f finding.Finding) {
	m := mistake{f.Kind, r.Posted}
	if b.reported == nil {
		b.reported = map[mistake]bool{}
	}
	if !b.reported[m] {
		b.reported[m] = true
		r.q.context.Adapter.Env.Report(f)
	}
}

// finding describes a mistake with r, which is at its post.
func (r *watchedRequest) finding(kind *finding.Kind, format string, args ...any) finding.Finding {
	f := r.q.Finding(kind, r.Posted, format, args...)
	if len(r.pieces) > 0 && r.pieces[0].region != nil {
		f.Related = append(f.Related, r.pieces[0].region.Site())
	}
	return f
}

func (r *watchedRequest) site(label string) finding.Site {
	return finding.Site{Label: label, Stack: r.Posted}
}

func (r *watchedRequest) sendsData() bool {
	return r.Op <= adapter.OpSendImm || r.Op == adapter.OpSendInvalidate
}

// length returns the number of bytes in the request's pieces.
func (r *watchedRequest) length() (n uint64) {
	for _, p := range r.pieces {
		n += p.Len
	}
	return n
}

// compare reports a change of the data that r is to send. Memory that can no longer be read,
// because the program has exited or has unmapped it, has not changed.
func (b *sendBuffers) compare(r *watchedRequest) {
	if !r.summed {
		return
	}
	if sum, ok := r.checksum(); ok && sum != r.sum {
		r.summed = false
		b.report(r, r.finding(finding.SendBufferChanged, "the buffer of a %v, %d bytes at %#x, was changed before its completion", r.Op, r.length(), r.pieces[0].Addr))
	}
}

// checksum covers the request's pieces. It reports false if one cannot be read.
func (r *watchedRequest) checksum() (sum uint32, ok bool) {
	for _, p := range r.pieces {
		if p.region != nil {
			if _, change := p.region.Stale(p.Range, false); change != nil {
				return 0, false
			}
		}
		parts := []dma.Range{p.Range}
		if p.Len > 2*sampleLen && !r.whole {
			parts = []dma.Range{{Addr: p.Addr, Len: sampleLen}, {Addr: p.End() - sampleLen, Len: sampleLen}}
		}
		for _, part := range parts {
			for ; part.Len > 0; part.Addr, part.Len = part.Addr+min(part.Len, scratchLen), part.Len-min(part.Len, scratchLen) {
				data := r.q.context.strictness().scratch[:min(part.Len, scratchLen)]
				if !readAt(p.Space, data, part.Addr) {
					return 0, false
				}
				sum = crc32.Update(sum, crc32.IEEETable, data)
			}
		}
	}
	return sum, len(r.pieces) > 0
}

// readAt fills data from a space, which may be nil, and reports whether it could.
func readAt(space dma.Space, data []byte, addr uint64) bool {
	return space != nil && space.Read([][]byte{data}, []dma.Range{{Addr: addr, Len: uint64(len(data))}}) == len(data)
}

// uses returns the piece of r that is in a region and holds an address, or nil.
func (r *watchedRequest) uses(region *adapter.Region, addr uint64) *piece {
	i := slices.IndexFunc(r.pieces, func(p piece) bool { return p.region == region && p.Addr <= addr && addr < p.End() })
	if i < 0 {
		return nil
	}
	return &r.pieces[i]
}

// reportStale adds to the adapter's finding the request that caused it. If the registration was
// good when that request was posted, the mistake is that the buffer was freed too early.
func (r *region) reportStale(use adapter.StaleUse) {
	f := use.Finding
	q, _ := use.QP.Context.(*QP)
	if q != nil && q.strict != nil && !use.Remote {
		for _, request := range q.strict.buffers.outstanding {
			p := request.uses(r.Region, use.Addr)
			if p == nil {
				continue
			}
			if f.At = request.Posted; p.Space != nil && !use.Change.Protects {
				f.Kind, f.At, f.Related = finding.BufferFreed, use.Change.Origin, []finding.Site{request.site("the request was posted at"), r.Site()}
				f.Cause = fmt.Sprintf("the buffer of a %v, %d bytes at %#x, was given up by %s before its completion", request.Op, p.Len, p.Addr, use.Change.Call)
			}
			break
		}
	}
	if f.At == nil {
		f.At, f.Related = use.Change.Origin, []finding.Site{r.Site()}
	}
	r.context.Adapter.Env.Report(f)
}

// checkUnused reports the waiting requests that still need a region which is being deregistered.
func (c *Context) checkUnused(r *region) {
	for _, q := range c.qps.byHandle() {
		if q.strict == nil || !q.isSending() {
			continue
		}
		b := &q.strict.buffers
		for _, request := range b.outstanding[b.started:] {
			if slices.ContainsFunc(request.pieces, func(p piece) bool { return p.region == r.Region && p.Len > 0 }) {
				f := q.Finding(finding.BufferFreed, nil, "region %#x was deregistered before the completion of a %v that uses it", r.Key(), request.Op)
				f.Object, f.Related = r.String(), []finding.Site{request.site("the request was posted at"), r.Site()}
				request.summed = false
				b.report(request, f)
			}
		}
	}
}
