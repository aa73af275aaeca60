//go:build linux

package uverbs

import (
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
)

func (c *Context) modifyQP(cmd *Command, req *abi.UverbsModifyQP, _ *none) error {
	q, err := c.findQP(cmd, req.QPHandle)
	if err != nil {
		return err
	}
	if err := q.checkPorts(req); err != nil {
		return err
	}
	if err := c.provider.checkReads(req); err != nil {
		return err
	}
	if adapter.AttrMask(req.AttrMask)&adapter.AttrState != 0 && adapter.State(req.QPState) == adapter.RTS && q.Query().Draining {
		return Invalid("the QP cannot return from SQD to RTS yet: wait for IBV_EVENT_SQ_DRAINED")
	}
	attr := adapter.QPAttr{
		State: adapter.State(req.QPState), CurrentState: adapter.State(req.CurQPState),
		Migration: adapter.Migration(req.PathMigState), MTU: wire.MTU(req.PathMTU),
		Access: adapter.Access(req.QPAccessFlags), QKey: req.QKey, DestQP: wire.QPN(req.DestQPNum),
		RecvPSN: wire.PSN(req.RQPSN), SendPSN: wire.PSN(req.SQPSN),
		Path: adapter.Path{
			Address: decodeAddress(&req.Dest), Port: int(req.PortNum), PKeyIndex: req.PKeyIndex, Timeout: req.Timeout,
		},
		AltPath: adapter.Path{
			Address: decodeAddress(&req.AltDest), Port: int(req.AltPortNum), PKeyIndex: req.AltPKeyIndex, Timeout: req.AltTimeout,
		},
		MaxReads: req.MaxRdAtomic, MaxDestReads: req.MaxDestRdAtomic, MinRNRTimer: req.MinRNRTimer,
		RetryCount: req.RetryCnt, RNRRetry: req.RNRRetry, NotifyDrained: req.Drain != 0,
	}
	q.strict.release() // what was posted before the change must not come after it
	err = q.Modify(&attr, adapter.AttrMask(req.AttrMask))
	if err == nil && c.IsStrict() {
		q.followModify(&attr, adapter.AttrMask(req.AttrMask))
	}
	q.watchIfFailed()
	if err == nil && q.State() == adapter.Reset {
		cmd.staleCQs = q.strict.noteStaleCompletions("reset")
	}
	return err
}

// checkPorts holds the port of each address vector to that of its path, as Linux does. An address
// given alone to a QP past RTR moves it to that address's port.
func (q *QP) checkPorts(req *abi.UverbsModifyQP) error {
	mask, port := adapter.AttrMask(req.AttrMask), int(req.Dest.PortNum)
	switch {
	case mask&adapter.AttrAltPath != 0 && req.AltDest.PortNum != req.AltPortNum:
		return Invalid("alt_ah_attr.port_num is %d, and alt_port_num is %d", req.AltDest.PortNum, req.AltPortNum)
	case mask&adapter.AttrAddress == 0:
	case mask&adapter.AttrState != 0 && adapter.State(req.QPState) == adapter.RTR:
		if own := q.Query().Path.Port; port != own {
			return Invalid("ah_attr.port_num is %d, and the QP is on port %d", port, own)
		}
	case mask&adapter.AttrPort == 0:
		req.AttrMask, req.PortNum = uint32(mask|adapter.AttrPort), req.Dest.PortNum
	case req.Dest.PortNum != req.PortNum:
		return Invalid("ah_attr.port_num is %d, and port_num is %d", port, req.PortNum)
	}
	return nil
}

func (c *Context) queryQP(cmd *Command, req *abi.UverbsObject, resp *abi.UverbsQueryQPResp) error {
	q, err := c.findQP(cmd, req.Handle)
	if err != nil {
		return err
	}
	a := q.Query()
	resp.Dest, resp.AltDest, resp.Cap = encodePath(&a.Path), encodePath(&a.AltPath), q.granted
	resp.UverbsQPFields = abi.UverbsQPFields{
		QPState: uint8(a.State), CurQPState: uint8(a.CurrentState), PathMigState: uint8(a.Migration), PathMTU: uint8(a.MTU),
		QPAccessFlags: uint32(a.Access), QKey: a.QKey, DestQPNum: uint32(a.DestQP),
		RQPSN: uint32(a.RecvPSN), SQPSN: uint32(a.SendPSN),
		PortNum: uint8(a.Path.Port), PKeyIndex: a.Path.PKeyIndex, Timeout: a.Path.Timeout,
		AltPortNum: uint8(a.AltPath.Port), AltPKeyIndex: a.AltPath.PKeyIndex, AltTimeout: a.AltPath.Timeout,
		MaxRdAtomic: a.MaxReads, MaxDestRdAtomic: a.MaxDestReads, MinRNRTimer: a.MinRNRTimer,
		RetryCnt: a.RetryCount, RNRRetry: a.RNRRetry, Drain: flag(a.Draining), SQSigAll: flag(q.signalAll),
	}
	return nil
}
