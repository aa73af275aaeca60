//go:build linux

package uverbs

import (
	"hash/crc32"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/supervisor"
)

// sampleLen is how much of each end of an SGE is watched for changes.
const sampleLen = 16 << 10

// sendBuffers watches the memory of a QP's outstanding send requests.
type sendBuffers struct {
	outstanding []summedRequest
	warned      bool
}

type summedRequest struct {
	adapter.SendWR
	// sum is the checksum of its buffer when it was posted.
	sum uint32
}

// posted is called for each request at its doorbell. Wr and its slices are not reused.
func (b *sendBuffers) posted(q *QP, wr *adapter.SendWR) {
	b.outstanding = append(b.outstanding, summedRequest{*wr, q.context.checksum(wr)})
}

// retired is called when the oldest request is done, before any completion for it.
func (b *sendBuffers) retired(q *QP) {
	r := &b.outstanding[0]
	if b.outstanding = b.outstanding[1:]; !b.warned && q.context.checksum(&r.SendWR) != r.sum {
		b.warned = true
		q.Report(finding.SendBufferChanged, r.Posted, "the buffer of a %v, at %#x, was changed before its completion", r.Op, r.SGEs[0].Addr)
	}
}

// reset is called when the QP is reset or destroyed.
func (b *sendBuffers) reset() { b.outstanding = nil }

// checksum covers the memory that wr sends. A fenced request may wait for a read to fill that.
func (c *Context) checksum(wr *adapter.SendWR) (sum uint32) {
	sends := wr.Op <= adapter.OpSendImm || wr.Op == adapter.OpSendInvalidate
	if !sends || wr.Flags&adapter.Fence != 0 {
		return 0
	}
	for _, e := range wr.SGEs {
		r := c.byKey[e.LKey]
		if r == nil {
			continue
		}
		m, sample := r.Memory(), make([]byte, min(e.Len, sampleLen))
		start := m.Addr + (e.Addr - m.IOVA)
		for _, addr := range [...]uint64{start, start + uint64(e.Len) - uint64(len(sample))} {
			if m.Space.Read([][]byte{sample}, []supervisor.Range{{Addr: addr, Len: uint64(len(sample))}}) == len(sample) {
				sum = crc32.Update(sum, crc32.IEEETable, sample)
			}
		}
	}
	return sum
}
