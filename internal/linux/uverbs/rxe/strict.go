//go:build linux

package rxe

import (
	"bytes"
	"encoding/binary"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// The provider refuses a request that does not fit a ring, and tells nobody but the program. In a
// strict fabric the rings have more room than the program is told of, so such a request reaches the checks.

// strictInline is the least inline data that a send slot has room for. It also holds the most SGEs.
const strictInline = 800

func roomier(size abi.UverbsQPCap) *abi.UverbsQPCap {
	size.MaxSendWR, size.MaxRecvWR = min(size.MaxSendWR+1, adapter.MaxWR), min(size.MaxRecvWR+1, adapter.MaxWR)
	size.MaxInlineData = max(size.MaxInlineData, strictInline)
	return &size
}

// Widen raises the provider's own copy of the limits of a send request to the room in a slot. That copy
// follows the ring's offset and size in its struct rxe_qp. If it is not found there, nothing changes.
func (q *queuePair) Widen(p *supervisor.Process) {
	const limitsOffset = 28
	var structure [512]byte
	if q.widened.Swap(true) || p.Read(structure[:], q.Cookie()) != nil {
		return
	}
	order := binary.NativeEndian
	start := bytes.Index(structure[:], order.AppendUint32(order.AppendUint64(nil, q.sendInfo.Offset), q.sendInfo.Size))
	told := order.AppendUint32(order.AppendUint32(nil, q.told.MaxSendSGE), q.told.MaxInlineData)
	if at := start + limitsOffset; start >= 0 && at < len(structure) && bytes.HasPrefix(structure[at:], told) {
		_ = p.Write(abi.Bytes(&[2]uint32{uint32(q.send.maxSGE), uint32(q.send.maxInline)}), q.Cookie()+uint64(at)) // it was read just now
	}
}

// checkInlineList is for a request with no payload. Older providers copy the data of
// ibv_wr_set_inline_data_list to the slot and leave the length at 0, so the slot's tail is not as Retire left it.
func (q *sendQueue) checkInlineList(wr *adapter.SendWR, tail []byte) {
	if len(bytes.Trim(tail, "\x00")) > 0 {
		wr.Malformed = "the provider has not set the length of its inline data"
		q.strict.Report(finding.InlineListLost, wr.Posted, "the provider has copied the data of ibv_wr_set_inline_data_list and given it a length of 0, so softib fails the %v", wr.Op)
	}
}
