//go:build linux

package rxe

import (
	"os"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
	"github.com/softib/softib/topology"
)

// A program is this process, doing what libibverbs would to one open device. The
// adapter's port is active, and each QP is connected to itself.
type program struct {
	*rings
	t    testing.TB
	call *supervisor.Call
	// scratch holds the arguments of calls, where the garbage collector does not move them.
	scratch, buffer []byte
	pd, cq, key     uint32
	closed          bool
}

const (
	ownLID               = 1
	bodySize             = 512
	headerSize, attrSize = int(unsafe.Sizeof(abi.UverbsIoctlHdr{})), int(unsafe.Sizeof(abi.UverbsAttr{}))
	bufferSize           = 4096
)

func newProgram(t testing.TB) *program {
	f := fabric.New(topology.Default(), fabric.Options{Virtual: true})
	t.Cleanup(f.Close)
	a := f.Adapter(f.Topology.Hosts()[0].Adapters[0])
	f.Do(func() {
		a.Ports[1].LID = ownLID
		a.Ports[1].Advance(link.Armed)
		a.Ports[1].Advance(link.Active)
	})
	fd, err := unix.MemfdCreate("device", unix.MFD_CLOEXEC)
	must(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	must(t, unix.Ftruncate(fd, supervisor.MemorySize))
	p := &program{
		rings: (&uverbs.Driver{Fabric: f}).Open(a, Provider, nil, fd).Rings().(*rings), t: t, scratch: mapped(t, 4*bodySize), buffer: mapped(t, bufferSize),
		call: &supervisor.Call{Process: supervisor.Self(), Thread: os.Getpid()},
	}
	t.Cleanup(p.close)
	p.pd = ask[abi.UverbsHandle](p, abi.IB_USER_VERBS_CMD_ALLOC_PD, abi.UverbsResponse{}).Handle
	p.cq = ask[abi.UverbsCreateCQResp](p, abi.IB_USER_VERBS_CMD_CREATE_CQ,
		abi.UverbsCreateCQ{UverbsCQInit: abi.UverbsCQInit{CQE: 255, CompChannel: -1}}).CQHandle
	p.key = ask[abi.UverbsRegMRResp](p, abi.IB_USER_VERBS_CMD_REG_MR, abi.UverbsRegMR{
		PDHandle: p.pd, Start: addressOf(p.buffer), HCAVA: addressOf(p.buffer), Length: bufferSize,
		AccessFlags: uint32(adapter.LocalWrite | adapter.RemoteWrite | adapter.RemoteRead | adapter.FlushGlobal),
	}).LKey
	return p
}

func (p *program) close() {
	if !p.closed {
		p.closed = true
		p.Context.Close()
	}
}

// invoke sends a command, and returns the memory of its response.
func (p *program) invoke(number uint32, request []byte) ([]byte, error) {
	in, out := p.scratch[bodySize:2*bodySize], p.scratch[2*bodySize:]
	core := abi.UverbsAttr{AttrID: abi.UVERBS_ATTR_CORE_IN, Len: uint16(copy(in, request)), Data: addressOf(in)}
	if len(request) <= int(unsafe.Sizeof(core.Data)) {
		core.Data = *uverbs.View[uint64](in)
	}
	attrs := [...]abi.UverbsAttr{
		{AttrID: abi.UVERBS_ATTR_WRITE_CMD, Len: 8, Data: uint64(number)}, core,
		{AttrID: abi.UVERBS_ATTR_CORE_OUT, Len: bodySize, Data: addressOf(out)},
		{AttrID: abi.UVERBS_ATTR_UHW_IN, Len: 8, Data: addressOf(out[bodySize:])},
	}
	*uverbs.View[abi.UverbsIoctlHdr](p.scratch) = abi.UverbsIoctlHdr{Length: uint16(headerSize + len(attrs)*attrSize), NumAttrs: uint16(len(attrs))}
	copy(p.scratch[headerSize:], abi.Bytes(&attrs))
	_, err := p.Ioctl(p.call, abi.RDMA_VERBS_IOCTL, addressOf(p.scratch))
	return out, err
}

func ask[Response, Request any](p *program, number uint32, request Request) Response {
	p.t.Helper()
	out, err := p.invoke(number, abi.Bytes(&request))
	must(p.t, err)
	return *uverbs.View[Response](out)
}

// newQP returns the handle of an RC QP in RTS.
func (p *program) newQP() uint32 {
	made := ask[abi.UverbsCreateQPResp](p, abi.IB_USER_VERBS_CMD_CREATE_QP, abi.UverbsCreateQP{UverbsQPInit: abi.UverbsQPInit{
		PDHandle: p.pd, SendCQHandle: p.cq, RecvCQHandle: p.cq, QPType: abi.IB_UVERBS_QPT_RC, SQSigAll: 1,
		Cap: abi.UverbsQPCap{MaxSendWR: 3, MaxRecvWR: 3, MaxSendSGE: 1, MaxRecvSGE: 1},
	}})
	req := abi.UverbsModifyQP{QPHandle: made.QPHandle, Dest: abi.UverbsQPDest{DLID: ownLID, PortNum: 1}, UverbsQPFields: abi.UverbsQPFields{
		PortNum: 1, PathMTU: uint8(wire.MTU1024), DestQPNum: made.QPN, MaxDestRdAtomic: 1,
		QPAccessFlags: uint32(adapter.RemoteWrite | adapter.RemoteRead | adapter.FlushGlobal),
	}}
	for _, mask := range []adapter.AttrMask{
		adapter.AttrPKeyIndex | adapter.AttrPort | adapter.AttrAccess,
		adapter.AttrAddress | adapter.AttrMTU | adapter.AttrDestQP | adapter.AttrRecvPSN | adapter.AttrMaxDestReads | adapter.AttrMinRNRTimer,
		adapter.AttrSendPSN | adapter.AttrTimeout | adapter.AttrRetryCount | adapter.AttrRNRRetry | adapter.AttrMaxReads,
	} {
		req.QPState++
		req.AttrMask = uint32(mask | adapter.AttrState)
		ask[struct{}](p, abi.IB_USER_VERBS_CMD_MODIFY_QP, req)
	}
	return made.QPHandle
}

// post queues an operation from the buffer's first 64 bytes to its second half, and does not ring.
func (p *program) post(qp uint32, op adapter.Op) {
	r := &p.qp(qp).send.ring
	slot := r.slot(r.head.ProducerIndex)
	wqe := uverbs.View[abi.RxeSendWQE](slot)
	*wqe = abi.RxeSendWQE{WRID: uint64(qp), Opcode: uint32(op), DMA: abi.RxeDMAInfo{Length: 64, NumSGE: 1}}
	*uverbs.View[abi.RxeWRRDMA](abi.Bytes(&wqe.WR)) = abi.RxeWRRDMA{RemoteAddr: addressOf(p.buffer[bufferSize/2:]), RKey: p.key}
	*uverbs.View[abi.RxeSGE](slot[sendHeadSize:]) = abi.RxeSGE{Addr: addressOf(p.buffer), Length: 64, LKey: p.key}
	atomic.StoreUint32(&r.head.ProducerIndex, (r.head.ProducerIndex+1)&r.mask)
}

func (p *program) doorbell(qp uint32) error {
	*uverbs.View[abi.UverbsPostSend](p.scratch) = abi.UverbsPostSend{Hdr: abi.UverbsCmdHdr{Command: abi.IB_USER_VERBS_CMD_POST_SEND}, QPHandle: qp}
	_, err := p.Write(p.call, addressOf(p.scratch), doorbellSize)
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
		p.t.Fatalf("a request ended with %v: %v", adapter.Status(wc.Status), p.Adapter.Env.Why.Events())
	}
	return wc
}

func (p *program) qp(handle uint32) *queuePair {
	q, err := p.QP(handle)
	must(p.t, err)
	return q.Rings.(*queuePair)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mapped(t testing.TB, size int) []byte {
	mem, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	must(t, err)
	t.Cleanup(func() { _ = unix.Munmap(mem) })
	return mem
}

func addressOf(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
