//go:build linux

package mlx5

import (
	"slices"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// ads is the layout of a path in a QP's context.
var ads = struct {
	pkeyIndex, global, pathBits, dlid, timeout, sgidIndex, rate, hopLimit, trafficClass, flowLabel, sl, port field
	dgidAt                                                                                                   int
}{
	pkeyIndex: field{0x10, 16}, global: field{0x28, 1}, pathBits: field{0x29, 7}, dlid: field{0x30, 16}, timeout: field{0x40, 5},
	sgidIndex: field{0x48, 8}, rate: field{0x54, 4}, hopLimit: field{0x58, 8}, trafficClass: field{0x64, 8}, flowLabel: field{0x6C, 20},
	dgidAt: 0x80, sl: field{0x124, 4}, port: field{0x128, 8},
}

// A transition is a command that changes a QP. It takes a whole context, and reads these attributes from it.
type transition struct {
	from, to adapter.State
	always   adapter.AttrMask
}

var transitions = map[uint64]transition{
	cmdRst2Init:  {adapter.Reset, adapter.Init, adapter.AttrPKeyIndex | adapter.AttrPort | adapter.AttrAccess | adapter.AttrQKey},
	cmdInit2Init: {adapter.Init, adapter.Init, 0},
	cmdInit2RTR: {
		adapter.Init, adapter.RTR,
		adapter.AttrAddress | adapter.AttrMTU | adapter.AttrDestQP | adapter.AttrRecvPSN | adapter.AttrMaxDestReads | adapter.AttrMinRNRTimer,
	},
	cmdRTR2RTS: {adapter.RTR, adapter.RTS, adapter.AttrSendPSN | adapter.AttrTimeout | adapter.AttrRetryCount | adapter.AttrRNRRetry | adapter.AttrMaxReads},
	cmdRTS2RTS: {adapter.RTS, adapter.RTS, 0},
}

// The bits of opt_param_mask each have a transition read one more attribute, or one more right.
var (
	optionalAttrs  = map[uint32]adapter.AttrMask{1 << 4: adapter.AttrPKeyIndex, 1 << 5: adapter.AttrQKey, 1 << 6: adapter.AttrMinRNRTimer, 1 << 16: adapter.AttrPort}
	optionalRights = map[uint32]adapter.Access{1 << 1: adapter.RemoteRead, 1 << 2: adapter.RemoteAtomic, 1 << 3: adapter.RemoteWrite}
)

// attrsOf returns the attributes that a type of QP has. A context has room for those of all types.
func attrsOf(t adapter.QPType) adapter.AttrMask {
	const (
		all       = adapter.AttrPKeyIndex | adapter.AttrPort | adapter.AttrSendPSN
		connected = all | adapter.AttrAccess | adapter.AttrAddress | adapter.AttrMTU | adapter.AttrDestQP | adapter.AttrRecvPSN
	)
	switch t {
	case adapter.UD:
		return all | adapter.AttrQKey
	case adapter.UC:
		return connected
	default:
		return ^adapter.AttrQKey
	}
}

func (c *rings) modifyQP(r *request) error {
	q, handle, err := c.findQP(r)
	if err != nil {
		return err
	}
	t := transitions[r.in.get(commandOpcode)]
	if q.State() != t.from {
		return uverbs.Invalid("QP %#x is in state %v", uint32(q.Number()), q.State())
	}
	req, mask, optional := decodeQPContext(r.in.part(qpc.at)), t.always, r.in.get32(qpc.optional)
	for bit, attr := range optionalAttrs {
		if optional&bit != 0 {
			mask, optional = mask|attr, optional&^bit
		}
	}
	var changed adapter.Access
	for bit, right := range optionalRights {
		if optional&bit != 0 {
			changed, optional = changed|right, optional&^bit
		}
	}
	if optional != 0 {
		return uverbs.Unsupported("optional DEVX parameters but the rights, the port, the P_Key, the Q_Key and the RNR timer")
	}
	if changed != 0 && mask&adapter.AttrAccess == 0 {
		mask, req.QPAccessFlags = mask|adapter.AttrAccess, uint32(q.Query().Access&^changed)|req.QPAccessFlags&uint32(changed)
	}
	req.QPHandle, req.QPState, req.AttrMask = handle, uint8(t.to), uint32(mask&attrsOf(q.Type())|adapter.AttrState)
	_, err = uverbs.Issue[struct{}](c.Context, r.Command, abi.IB_USER_VERBS_CMD_MODIFY_QP, req)
	return err
}

// stopQP moves a QP from any state to the error state or the reset state.
func (c *rings) stopQP(r *request) error {
	_, handle, err := c.findQP(r)
	if err != nil {
		return err
	}
	req := abi.UverbsModifyQP{QPHandle: handle, AttrMask: uint32(adapter.AttrState)}
	if r.in.get(commandOpcode) == cmd2Err {
		req.QPState = uint8(adapter.Error)
	}
	_, err = uverbs.Issue[struct{}](c.Context, r.Command, abi.IB_USER_VERBS_CMD_MODIFY_QP, req)
	return err
}

func decodeQPContext(context mailbox) abi.UverbsModifyQP {
	path := context.part(qpc.pathAt)
	return abi.UverbsModifyQP{
		Dest: abi.UverbsQPDest{
			PortNum: path.get8(ads.port), DLID: uint16(path.get(ads.dlid)), SL: path.get8(ads.sl), SrcPathBits: path.get8(ads.pathBits),
			StaticRate: max(path.get8(ads.rate), rateOffset) - rateOffset,
			IsGlobal:   path.get8(ads.global), DGID: [16]byte(path.part(ads.dgidAt)), SGIDIndex: path.get8(ads.sgidIndex),
			HopLimit: path.get8(ads.hopLimit), TrafficClass: path.get8(ads.trafficClass), FlowLabel: path.get32(ads.flowLabel),
		},
		UverbsQPFields: abi.UverbsQPFields{
			PortNum: path.get8(ads.port), PKeyIndex: uint16(path.get(ads.pkeyIndex)), Timeout: path.get8(ads.timeout),
			QPAccessFlags: uint32(rightsIn(context, qpc.rights)), QKey: context.get32(qpc.qKey), PathMTU: context.get8(qpc.mtu),
			DestQPNum: context.get32(qpc.remoteQP), RQPSN: context.get32(qpc.recvPSN), SQPSN: context.get32(qpc.sendPSN),
			MaxRdAtomic: 1 << context.get(qpc.logReads), MaxDestRdAtomic: 1 << context.get(qpc.logDestReads),
			MinRNRTimer: context.get8(qpc.rnrTimer), RetryCnt: context.get8(qpc.retries), RNRRetry: context.get8(qpc.rnrRetries),
		},
	}
}

// These are the firmware's numbers for the states of a QP, and of its migration.
var (
	stateNumbers     = [...]uint64{adapter.Reset: 0, adapter.Init: 1, adapter.RTR: 2, adapter.RTS: 3, adapter.SQE: 4, adapter.SQD: 5, adapter.Error: 6}
	migrationNumbers = [...]uint64{adapter.Armed: 0, adapter.Rearm: 1, adapter.Migrated: 3}
)

// queryQP answers with the QP's state, its primary path and the other attributes that transitions set.
func (c *rings) queryQP(r *request) error {
	q, _, err := c.findQP(r)
	if err != nil {
		return err
	}
	service := slices.Index(services, q.Type())
	if service < 0 {
		return uverbs.Unsupported("DEVX queries of this type of QP")
	}
	a, context := q.Query(), r.out.part(qpc.at)
	context.setAll(values{
		qpc.state: stateNumbers[a.State], qpc.service: uint64(service), qpc.migration: migrationNumbers[a.Migration],
		qpc.qKey: uint64(a.QKey), qpc.mtu: uint64(a.MTU), qpc.remoteQP: uint64(a.DestQP), qpc.recvPSN: uint64(a.RecvPSN), qpc.sendPSN: uint64(a.SendPSN),
		qpc.logReads: log2(a.MaxReads), qpc.logDestReads: log2(a.MaxDestReads),
		qpc.rnrTimer: uint64(a.MinRNRTimer), qpc.retries: uint64(a.RetryCount), qpc.rnrRetries: uint64(a.RNRRetry),
	})
	for right, bit := range qpc.rights {
		context.set(bit, min(uint64(a.Access&right), 1))
	}
	encodePath(context.part(qpc.pathAt), &a.Path)
	return nil
}

func encodePath(path mailbox, p *adapter.Path) {
	path.setAll(values{
		ads.port: uint64(p.Port), ads.pkeyIndex: uint64(p.PKeyIndex), ads.timeout: uint64(p.Timeout),
		ads.dlid: uint64(p.DLID), ads.sl: uint64(p.SL), ads.pathBits: uint64(p.PathBits),
	})
	if p.StaticRate != 0 {
		path.set(ads.rate, uint64(p.StaticRate+rateOffset))
	}
	if p.Global {
		path.setAll(values{
			ads.global: 1, ads.sgidIndex: uint64(p.SGIDIndex), ads.hopLimit: uint64(p.HopLimit),
			ads.trafficClass: uint64(p.TrafficClass), ads.flowLabel: uint64(p.FlowLabel),
		})
		copy(path.part(ads.dgidAt), p.DGID[:])
	}
}
