//go:build linux

package rxe

import (
	"sync/atomic"
	"testing"

	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// A program does what the rxe provider would.
type program struct {
	*rings
	*ut.Program
	cq uint32
}

func newProgram(t testing.TB) *program {
	p := ut.Open(t, Provider)
	return &program{p.Device.Rings().(*rings), p, p.NewCQ(255, nil)}
}

func (p *program) newQP() uint32 { return p.Program.NewQP(p.cq, nil) }

// post queues an operation from the buffer's first 64 bytes to its second half, and does not ring.
func (p *program) post(qp uint32, op adapter.Op) {
	r := &p.qp(qp).send.ring
	slot := r.slot(r.head.ProducerIndex)
	wqe := uverbs.View[abi.RxeSendWQE](slot)
	*wqe = abi.RxeSendWQE{WRID: uint64(qp), Opcode: uint32(op), DMA: abi.RxeDMAInfo{Length: 64, NumSGE: 1}}
	*uverbs.View[abi.RxeWRRDMA](abi.Bytes(&wqe.WR)) = abi.RxeWRRDMA{RemoteAddr: ut.AddressOf(p.Buffer[ut.BufferSize/2:]), RKey: p.Key}
	*uverbs.View[abi.RxeSGE](slot[sendHeadSize:]) = abi.RxeSGE{Addr: ut.AddressOf(p.Buffer), Length: 64, LKey: p.Key}
	atomic.StoreUint32(&r.head.ProducerIndex, (r.head.ProducerIndex+1)&r.mask)
}

func (p *program) doorbell(qp uint32) error {
	*uverbs.View[abi.UverbsPostSend](p.Scratch) = abi.UverbsPostSend{Hdr: abi.UverbsCmdHdr{Command: abi.IB_USER_VERBS_CMD_POST_SEND}, QPHandle: qp}
	_, err := p.Write(p.Call, ut.AddressOf(p.Scratch), doorbellSize)
	return err
}

// poll returns the next completion, which must be a success, or nil.
func (p *program) poll() *abi.UverbsWC {
	r := &p.live[0].SendCQ.Ring.(*completionRing).ring
	if r.unpolled() == 0 {
		return nil
	}
	wc := uverbs.View[abi.UverbsWC](r.slot(r.head.ConsumerIndex))
	r.head.ConsumerIndex = (r.head.ConsumerIndex + 1) & r.mask
	if wc.Status != 0 {
		p.T.Fatalf("a request ended with %v: %v", adapter.Status(wc.Status), p.Adapter.Env.Why.Events())
	}
	return wc
}

func (p *program) qp(handle uint32) *queuePair {
	q, err := p.QP(handle)
	ut.Must(p.T, err)
	return q.Rings.(*queuePair)
}
