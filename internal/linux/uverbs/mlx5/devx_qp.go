//go:build linux

package mlx5

import (
	"cmp"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// qpc is the layout of a QP's context, and of the commands around it.
var qpc = struct {
	at, pathAt                                                       int
	state, service, migration, offload, signatures, pd               field
	logRQSize, logRQStride, noSQ, logSQSize, uarPage, noRecord, user field
	sendCQ, recvCQ, rqType, srq, scatterReceives, scatterResults     field
	dbrAddr, dbrUMEM                                                 field
	mtu, remoteQP, logReads, logDestReads, retries, rnrRetries       field
	sendPSN, recvPSN, rnrTimer, qKey                                 field
	rights                                                           map[adapter.Access]field
	optional, ringOffset, ringUMEM                                   field
}{
	at: 0xC0, pathAt: 0xC0,
	state: field{0, 4}, service: field{0x08, 8}, migration: field{0x13, 2}, offload: field{0x18, 4}, signatures: field{0x20, 1}, pd: field{0x28, 24},
	mtu: field{0x40, 3}, logRQSize: field{0x49, 4}, logRQStride: field{0x4D, 3}, noSQ: field{0x50, 1}, logSQSize: field{0x51, 4},
	uarPage: field{0x68, 24}, noRecord: field{0x80, 2}, user: field{0x88, 24}, remoteQP: field{0xA8, 24},
	logReads: field{0x388, 3}, retries: field{0x38D, 3}, rnrRetries: field{0x390, 3}, sendPSN: field{0x3C8, 24}, sendCQ: field{0x3E8, 24},
	logDestReads: field{0x488, 3}, rnrTimer: field{0x4A3, 5}, recvPSN: field{0x4A8, 24}, recvCQ: field{0x4E8, 24},
	dbrAddr: field{0x500, 64}, qKey: field{0x540, 32}, rqType: field{0x565, 3}, srq: field{0x568, 24},
	scatterReceives: field{0x638, 8}, scatterResults: field{0x630, 8}, dbrUMEM: field{0x720, 32},
	rights: map[adapter.Access]field{adapter.RemoteRead: {0x490, 1}, adapter.RemoteWrite: {0x491, 1}, adapter.RemoteAtomic: {0x492, 1}},
	// These three count from the start of the command.
	optional: field{0x80, 32}, ringOffset: field{0x800, 64}, ringUMEM: field{0x840, 32},
}

// services holds the types of QP in the order of the firmware's numbers for them.
var services = []adapter.QPType{adapter.RC, adapter.UC, adapter.UD}

// Where a QP takes its receive requests from.
const (
	rqOwn    = 0
	rqShared = 1
	rqNone   = 3
)

func (c *rings) createQP(r *request) error {
	context := r.in.part(qpc.at)
	service := context.get(qpc.service)
	if service >= uint64(len(services)) || context.has(qpc.offload) || context.has(qpc.noRecord) {
		return uverbs.Unsupported("DEVX QPs but plain RC, UC and UD ones: no DC or tag matching")
	}
	req := abi.UverbsQPInit{QPType: uint8(services[service]), PDHandle: context.get32(qpc.pd)}
	driver := uverbs.DriverRequest[abi.Mlx5CreateQP](r.Command)
	*driver = abi.Mlx5CreateQP{Uidx: context.get32(qpc.user), BfregIndex: context.get32(qpc.uarPage)}
	if err := cmp.Or(c.findCQs(context, &req, driver), c.findReceives(context, &req, driver)); err != nil {
		return err
	}
	if !context.has(qpc.noSQ) {
		driver.SQWQECount = 1 << context.get(qpc.logSQSize)
	}
	if context.has(qpc.signatures) {
		driver.Flags |= abi.MLX5_QP_FLAG_SIGNATURE
	}
	req.Cap.MaxSendWR, req.Cap.MaxRecvWR = driver.SQWQECount, driver.RQWQECount
	size := uint64(driver.RQWQECount)<<driver.RQWQEShift + uint64(driver.SQWQECount)*blockSize
	var noRing, noRecord error
	driver.BufAddr, noRing = c.place(r, "ring", r.in.get32(qpc.ringUMEM), r.in.get(qpc.ringOffset), size)
	driver.DBAddr, noRecord = c.place(r, "doorbell record", context.get32(qpc.dbrUMEM), context.get(qpc.dbrAddr), recordSize)
	if err := cmp.Or(noRing, noRecord); err != nil {
		return err
	}
	made, err := uverbs.Issue[abi.UverbsCreateQPResp](c.Context, r.Command, abi.IB_USER_VERBS_CMD_CREATE_QP, abi.UverbsCreateQP{UverbsQPInit: req})
	if err != nil {
		return err
	}
	r.made.kind, r.made.handle = kindQP, made.QPHandle
	c.qps[made.QPN].Listener = c.listener(r.made)
	r.out.set(objectNumber, uint64(made.QPN))
	return nil
}

// findCQs fills in a new QP's CQs, and what is scattered to their CQEs. We scatter either as much
// as a CQE holds or nothing. A program that allows less gets nothing, and each CQE tells it so.
func (c *rings) findCQs(context mailbox, req *abi.UverbsQPInit, driver *abi.Mlx5CreateQP) error {
	sendHandle, sends, noSends := c.cqByNumber(context.get32(qpc.sendCQ))
	recvHandle, receives, noReceives := c.cqByNumber(context.get32(qpc.recvCQ))
	if err := cmp.Or(noSends, noReceives); err != nil {
		return err
	}
	req.SendCQHandle, req.RecvCQHandle = sendHandle, recvHandle
	// The low half of either field counts 32 bytes.
	allows := func(f field, cq *completionRing) bool { return int(context.get(f)&0xF)*32 >= cq.slotSize/2 }
	if allows(qpc.scatterReceives, receives) {
		driver.Flags |= abi.MLX5_QP_FLAG_SCATTER_CQE
	}
	if allows(qpc.scatterResults, sends) {
		driver.Flags |= abi.MLX5_QP_FLAG_ALLOW_SCATTER_CQE
	}
	return nil
}

// findReceives fills in a new QP's SRQ, or the shape of its own receive ring.
func (c *rings) findReceives(context mailbox, req *abi.UverbsQPInit, driver *abi.Mlx5CreateQP) (err error) {
	switch kind := context.get(qpc.rqType); kind {
	case rqOwn:
		driver.RQWQECount, driver.RQWQEShift = 1<<context.get(qpc.logRQSize), uint32(log2(segmentSize)+context.get(qpc.logRQStride))
	case rqShared:
		req.IsSRQ = 1
		req.SRQHandle, err = c.srqByNumber(context.get32(qpc.srq))
	case rqNone:
	default:
		err = uverbs.Unsupported("DEVX QPs that receive from an XRQ")
	}
	return err
}

// findQP returns the QP that a command is about, and the handle by which verbs know it. The program
// gives the handle of a DEVX object or of a verbs QP, and repeats the QP's number in the command.
func (c *rings) findQP(r *request) (*uverbs.QP, uint32, error) {
	handle := uint32(r.Attr(abi.MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE).Data)
	if o := c.devx.objects[handle]; o != nil && o.kind == kindQP {
		handle = o.handle
	}
	q, err := c.QP(handle)
	if number := r.in.get32(objectNumber); err == nil && uint32(q.Number()) != number {
		err = uverbs.Invalid("it names QP %#x, and was given QP %#x", number, uint32(q.Number()))
	}
	return q, handle, err
}
