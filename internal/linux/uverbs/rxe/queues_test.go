//go:build linux

package rxe

import (
	"testing"

	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

func TestResizingKeepsUnpolledCompletions(t *testing.T) {
	p := newProgram(t)
	qps := p.newQPs(4)
	for _, qp := range qps {
		p.post(qp, adapter.OpWrite)
		ut.Must(t, p.doorbell(qp))
	}
	p.poll()
	if _, err := p.Invoke(abi.IB_USER_VERBS_CMD_RESIZE_CQ, abi.Bytes(&abi.UverbsObject{Handle: p.cq, Arg: 2}), nil); err == nil {
		t.Error("three completions fitted in two entries")
	}
	ut.Ask[abi.UverbsResizeCQResp](p.Program, abi.IB_USER_VERBS_CMD_RESIZE_CQ, abi.UverbsObject{Handle: p.cq, Arg: 3}, nil)
	for _, qp := range qps[1:] {
		if wc := p.poll(); wc == nil || wc.WRID != uint64(qp) {
			t.Fatalf("got %+v, want the completion of QP %d", wc, qp)
		}
	}
}

func TestAListLongerThanItsSlotFailsTheRequest(t *testing.T) {
	p := newProgram(t)
	qp := p.newQP()
	q := p.qp(qp)
	p.post(qp, adapter.OpWrite)
	uverbs.View[abi.RxeSendWQE](q.send.slot(0)).DMA.NumSGE = uint32(q.send.maxSGE) + 1
	ut.Must(t, p.doorbell(qp))
	const localQPOperationError = 2
	if wc := uverbs.View[abi.UverbsWC](q.SendCQ.Ring.(*completionRing).slot(0)); wc.Status != localQPOperationError {
		t.Errorf("got %+v", wc)
	}
}
