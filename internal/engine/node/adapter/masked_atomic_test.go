package adapter_test

import (
	"encoding/binary"
	"testing"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
)

func (r *rig) maskingEnd(requester, responder bool) *end {
	x, y := r.a.newEnd(QPConfig{Type: RC, MaskedAtomics: requester}), r.b.newEnd(QPConfig{Type: RC, MaskedAtomics: responder})
	r.connect(x, true, r.b, y.Number())
	r.connect(y, true, r.a, x.Number())
	return x
}

func TestMaskedAtomics(t *testing.T) {
	const before, all = 0x1122_33FF_FFFF_FFF0, ^uint64(0)
	for name, c := range map[string]struct {
		op               Op
		size             int
		swapAdd, compare uint64
		masks            dma.Masks
		after            uint64
	}{
		"a sum carries":            {OpMaskedFetchAdd, 8, 0x11, 0, dma.Masks{}, 0x1122_3400_0000_0001},
		"not out of a field":       {OpMaskedFetchAdd, 8, 0x11, 0, dma.Masks{Swap: 1 << 15}, 0x1122_33FF_FFFF_0001},
		"nor out of 4 bytes":       {OpMaskedFetchAdd, 4, 0x11, 0, dma.Masks{}, 0x1122_33FF_0000_0001},
		"exclusive or":             {OpMaskedFetchAdd, 8, 0xFF, 0, dma.Masks{Swap: all}, 0x1122_33FF_FFFF_FF0F},
		"some bits are swapped":    {OpMaskedCompareSwap, 8, 0xABCD, 0x7F0, dma.Masks{Swap: 0xFF00, Compare: 0xFF}, 0x1122_33FF_FFFF_ABF0},
		"a compared bit differs":   {OpMaskedCompareSwap, 8, 0xABCD, 0x7F0, dma.Masks{Swap: 0xFF00, Compare: 0xFFF}, before},
		"only 4 bytes are swapped": {OpMaskedCompareSwap, 4, 5, 0xFFFF_FFF0, dma.Masks{Swap: all, Compare: all}, 0x1122_33FF_0000_0005},
	} {
		r := virtualRig(t)
		x := r.maskingEnd(true, true)
		binary.LittleEndian.PutUint64(r.b.mem, before)
		r.b.harm(&link.Fault{Action: link.Lose, Limit: 1})
		wr := r.rdma(c.op, 0, c.size)
		wr.SwapAdd, wr.Compare, wr.Masks = c.swapAdd, c.compare, c.masks
		x.post(wr)
		r.Run()
		r.drain(&x.sent, Success)
		r.equal(name, binary.LittleEndian.Uint64(r.b.mem), c.after)
		result := map[int][]byte{4: {0xFF, 0xFF, 0xFF, 0xF0, 0, 0, 0, 0}, 8: binary.LittleEndian.AppendUint64(nil, before)}[c.size]
		r.same(name+": the result", r.a.mem[:8], result)
	}
}

func TestMaskedAtomicsThatFail(t *testing.T) {
	for _, c := range []struct {
		requester, responder bool
		offset, size         int
		status               Status
		cause                string
	}{
		{false, true, 0, 8, LocalQPOperationError, "is not possible"},
		{true, false, 0, 8, RemoteInvalidRequest, "only a ConnectX serves"},
		{true, true, 2, 4, RemoteInvalidRequest, "not aligned to 4 bytes"},
		{true, true, 0, 2, LocalLengthError, "needs a buffer"},
	} {
		r := virtualRig(t)
		x := r.maskingEnd(c.requester, c.responder)
		x.post(r.rdma(OpMaskedFetchAdd, c.offset, c.size))
		r.drain(&x.sent, c.status)
		r.explains(c.cause)
	}
}
