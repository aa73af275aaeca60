//go:build linux

package mlx5

import (
	"cmp"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// cqc is the layout of a CQ's context, and of the command around it.
var cqc = struct {
	at                                                             int
	cqeSize, collapsed, overrunIgnore, compressed, logSize, vector field
	dbrUMEM, dbrAddr, ringOffset, ringUMEM                         field
}{
	at:      0x80,
	cqeSize: field{0x08, 3}, collapsed: field{0x0B, 1}, overrunIgnore: field{0x0E, 1}, compressed: field{0x11, 1},
	dbrUMEM: field{0x20, 32}, logSize: field{0x63, 5}, vector: field{0xB8, 8}, dbrAddr: field{0x1C0, 64},
	// These two count from the start of the command.
	ringOffset: field{0x280, 64}, ringUMEM: field{0x2C0, 32},
}

func (c *rings) createCQ(r *request) error {
	context := r.in.part(cqc.at)
	if context.has(cqc.collapsed) {
		return uverbs.Unsupported("collapsed CQs")
	}
	slots, slotSize := uint64(1)<<context.get(cqc.logSize), uint64(cqeSize)<<context.get(cqc.cqeSize)
	ring, noRing := c.place(r, "ring", r.in.get32(cqc.ringUMEM), r.in.get(cqc.ringOffset), slots*slotSize)
	record, noRecord := c.place(r, "doorbell record", context.get32(cqc.dbrUMEM), context.get(cqc.dbrAddr), recordSize)
	if err := cmp.Or(noRing, noRecord); err != nil {
		return err
	}
	*uverbs.DriverRequest[abi.Mlx5CreateCQ](r.Command) = abi.Mlx5CreateCQ{
		BufAddr: ring, DBAddr: record, CQESize: uint32(slotSize), CQECompEn: context.get8(cqc.compressed),
	}
	req := abi.UverbsExCreateCQ{UverbsCQInit: abi.UverbsCQInit{CQE: uint32(slots - 1), CompVector: context.get32(cqc.vector), CompChannel: -1}}
	if context.has(cqc.overrunIgnore) {
		req.Flags = abi.IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN
	}
	made, err := uverbs.Issue[abi.UverbsCreateCQResp](c.Context, r.Command, abi.IB_USER_VERBS_CMD_CREATE_CQ|abi.IB_USER_VERBS_CMD_FLAG_EXTENDED, req)
	if err != nil {
		return err
	}
	o := r.made
	o.kind, o.handle = kindCQ, made.CQHandle
	cq, _ := c.CQ(o.handle) // it has just been made
	completions := cq.Ring.(*completionRing)
	cq.Listener, completions.onEvent = c.listener(o), func() { c.deliver(o, eventCompletion) }
	c.listening = append(c.listening, completions)
	r.out.set(objectNumber, uint64(completions.number))
	return nil
}

// rmpc is the layout of the context of an RMP, which is DEVX's name for an SRQ.
var rmpc = struct {
	at                                                 int
	basicCyclic, kind, pd, logStride, logSize          field
	dbrAddr, dbrUMEM, ringUMEM, ringOffset, signatures field
}{
	at:          0x100,
	basicCyclic: field{0x20, 1}, kind: field{0x180, 4}, signatures: field{0x184, 1}, pd: field{0x1C8, 24}, dbrAddr: field{0x200, 64},
	logStride: field{0x28C, 4}, logSize: field{0x29B, 5}, dbrUMEM: field{0x2C0, 32}, ringUMEM: field{0x2E0, 32}, ringOffset: field{0x300, 64},
}

// The kinds of RMP: each WQE names the next, or they are taken in order.
const (
	rmpLinked = 0
	rmpCyclic = 1
)

func (c *rings) createRMP(r *request) error {
	context := r.in.part(rmpc.at)
	kind, slots, slotSize := context.get(rmpc.kind), uint64(1)<<context.get(rmpc.logSize), uint64(1)<<context.get(rmpc.logStride)
	switch {
	case kind != rmpLinked && kind != rmpCyclic || context.has(rmpc.basicCyclic) || context.has(rmpc.signatures):
		return uverbs.Unsupported("striding RMPs, nor their basic or signed WQEs")
	case slotSize < 2*segmentSize:
		return uverbs.Invalid("a WQE of an RMP has at least %d bytes", 2*segmentSize)
	}
	ring, noRing := c.place(r, "ring", context.get32(rmpc.ringUMEM), context.get(rmpc.ringOffset), slots*slotSize)
	record, noRecord := c.place(r, "doorbell record", context.get32(rmpc.dbrUMEM), context.get(rmpc.dbrAddr), recordSize)
	if err := cmp.Or(noRing, noRecord); err != nil {
		return err
	}
	*uverbs.DriverRequest[abi.Mlx5CreateSRQ](r.Command) = abi.Mlx5CreateSRQ{BufAddr: ring, DBAddr: record}
	made, err := uverbs.Issue[abi.UverbsCreateSRQResp](c.Context, r.Command, abi.IB_USER_VERBS_CMD_CREATE_SRQ, abi.UverbsCreateSRQ{
		PDHandle: context.get32(rmpc.pd), UverbsSRQAttr: abi.UverbsSRQAttr{MaxWR: uint32(slots - 1), MaxSGE: uint32(slotSize/segmentSize - 1)},
	})
	if err != nil {
		return err
	}
	r.made.kind, r.made.handle = kindRMP, made.SRQHandle
	srq, _ := c.SRQ(made.SRQHandle) // it has just been made
	srq.Listener, srq.Ring.(*sharedRing).linked = c.listener(r.made), kind == rmpLinked
	r.out.set(objectNumber, uint64(srq.Number()))
	return nil
}

// cqByNumber returns the handle and the ring of a CQ, whether a verb made it or DEVX did.
func (c *rings) cqByNumber(number uint32) (uint32, *completionRing, error) {
	for handle, cq := range c.CQs() {
		if ring := cq.Ring.(*completionRing); ring.number == number {
			return handle, ring, nil
		}
	}
	return 0, nil, uverbs.Invalid("the context has no CQ with number %#x", number)
}

// srqByNumber returns the handle of an SRQ or an RMP.
func (c *rings) srqByNumber(number uint32) (uint32, error) {
	for handle, srq := range c.SRQs() {
		if srq.Number() == number {
			return handle, nil
		}
	}
	return 0, uverbs.Invalid("the context has no SRQ or RMP with number %#x", number)
}
