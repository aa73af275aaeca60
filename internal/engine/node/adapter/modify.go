package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// Query returns the QP's attributes.
func (qp *QP) Query() QPAttr {
	attr := qp.attr
	attr.CurrentState = attr.State
	attr.SendPSN, attr.RecvPSN = qp.req.psn(qp.req.assigned), qp.resp.expected
	return attr
}

// Modify sets the attributes in mask. If it fails, it changes nothing.
func (qp *QP) Modify(attr *QPAttr, mask AttrMask) error {
	qp.chaos.catchUp()
	from, next := qp.attr.State, qp.attr
	mask &^= ignoredAttrs[qp.xrc]
	next.merge(attr, mask)
	r, allowed := ruleFor(qp.Type(), from, next.State)
	var problem string
	switch extra := mask &^ (r.required | r.optional | AttrState); {
	case qp.destroyed:
		problem = "the QP has been destroyed"
	case !allowed:
		problem = "there is no such transition"
	case r.required&^mask != 0:
		problem = fmt.Sprintf("the mask lacks %v", r.required&^mask)
	case extra != 0:
		problem = fmt.Sprintf("the mask has %v, which this transition does not take", extra)
	case mask&AttrCurrentState != 0 && attr.CurrentState != from:
		problem = fmt.Sprintf("the current state is given as %v", attr.CurrentState)
	case from == SQD && next.State == SQD && qp.attr.Draining && mask&^AttrState != 0:
		problem = "the send queue has not drained yet"
	default:
		problem = qp.checkAttr(&next, mask)
	}
	if problem != "" {
		return qp.refuse(ErrInvalid, "modify_qp of a %v QP from %v to %v: %s", qp.Type(), from, next.State, problem)
	}
	qp.apply(&next, mask)
	return nil
}

func setIf[T any](mask, bit AttrMask, to *T, value T) {
	if mask&bit != 0 {
		*to = value
	}
}

func (a *QPAttr) merge(from *QPAttr, mask AttrMask) {
	setIf(mask, AttrState, &a.State, from.State)
	setIf(mask, AttrAccess, &a.Access, from.Access)
	setIf(mask, AttrPKeyIndex, &a.Path.PKeyIndex, from.Path.PKeyIndex)
	setIf(mask, AttrPort, &a.Path.Port, from.Path.Port)
	setIf(mask, AttrQKey, &a.QKey, from.QKey)
	setIf(mask, AttrAddress, &a.Path.Address, from.Path.Address)
	setIf(mask, AttrMTU, &a.MTU, from.MTU)
	setIf(mask, AttrTimeout, &a.Path.Timeout, from.Path.Timeout)
	setIf(mask, AttrRetryCount, &a.RetryCount, from.RetryCount&maxRetries)
	setIf(mask, AttrRNRRetry, &a.RNRRetry, from.RNRRetry&maxRetries)
	setIf(mask, AttrRecvPSN, &a.RecvPSN, from.RecvPSN&wire.PSNMask)
	setIf(mask, AttrMaxReads, &a.MaxReads, from.MaxReads)
	setIf(mask, AttrAltPath, &a.AltPath, from.AltPath)
	setIf(mask, AttrMinRNRTimer, &a.MinRNRTimer, from.MinRNRTimer)
	setIf(mask, AttrSendPSN, &a.SendPSN, from.SendPSN&wire.PSNMask)
	setIf(mask, AttrMaxDestReads, &a.MaxDestReads, from.MaxDestReads)
	setIf(mask, AttrMigration, &a.Migration, from.Migration)
	setIf(mask, AttrDestQP, &a.DestQP, from.DestQP)
	a.NotifyDrained = mask&AttrNotifyDrained != 0 && from.NotifyDrained || a.NotifyDrained && a.State == SQD
}

const (
	// maxRetries fills the three bits of a retry count.
	maxRetries = 7
	// maxTimer fills the five bits of a timer.
	maxTimer = 31
)

func (qp *QP) checkAttr(a *QPAttr, mask AttrMask) string {
	switch {
	case mask&AttrMTU != 0 && !a.MTU.Valid():
		return fmt.Sprintf("%d is not the code of an MTU", a.MTU)
	case a.MaxReads > MaxReads || a.MaxDestReads > MaxReads:
		return fmt.Sprintf("%d outstanding reads are more than the limit of %d", max(a.MaxReads, a.MaxDestReads), MaxReads)
	case a.MinRNRTimer > maxTimer:
		return fmt.Sprintf("RNR timer %d is above %d", a.MinRNRTimer, maxTimer)
	case a.DestQP > wire.MulticastQPN:
		return fmt.Sprintf("QP number %#x has more than 24 bits", uint32(a.DestQP))
	case a.Migration > Armed:
		return fmt.Sprintf("%d is not a migration state", a.Migration)
	case a.Migration != Migrated && a.AltPath.Port == 0:
		return "migration cannot be armed without an alternate path"
	}
	if mask&AttrAltPath != 0 {
		if problem := qp.adapter.checkPath(&a.AltPath); problem != "" {
			return "alternate path: " + problem
		}
	}
	if mask&(AttrAddress|AttrPort|AttrPKeyIndex|AttrTimeout) != 0 {
		if problem := qp.adapter.checkPath(&a.Path); problem != "" {
			return problem
		}
	}
	if p := qp.adapter.Port(a.Path.Port); mask&AttrMTU != 0 && a.MTU > p.MTUCap {
		return fmt.Sprintf("path MTU %d is above the port's greatest, %d", a.MTU.Bytes(), p.MTUCap.Bytes())
	}
	return ""
}

func (a *Adapter) checkPath(p *Path) string {
	switch {
	case p.PKeyIndex >= node.PKeyCapacity:
		return fmt.Sprintf("P_Key index %d is past the end of the table of %d", p.PKeyIndex, node.PKeyCapacity)
	case p.Timeout > maxTimer:
		return fmt.Sprintf("timeout %d is above %d", p.Timeout, maxTimer)
	}
	return a.checkAddress(p.Port, &p.Address)
}

func (qp *QP) apply(next *QPAttr, mask AttrMask) {
	switch next.State {
	case Reset:
		qp.reset()
		qp.config.Send.Reset()
		if qp.config.SRQ == nil {
			qp.config.Recv.Reset()
		}
		return
	case Error:
		qp.enterError(noEvent)
		return
	default:
	}
	from, wasArmed := qp.attr.State, qp.attr.Migration != Migrated
	qp.attr = *next
	qp.port, qp.mtu = qp.adapter.Port(next.Path.Port), next.MTU.Bytes()
	if mask&AttrRecvPSN != 0 {
		qp.resp.expected = next.RecvPSN
	}
	if mask&AttrSendPSN != 0 {
		qp.req.firstPSN = next.SendPSN
	}
	if wasArmed && next.Migration == Migrated {
		qp.migrate("the program asked for it")
	}
	switch {
	case next.State == RTS:
		qp.attr.Draining, qp.req.failed = false, false
		qp.wake()
	case next.State == SQD && from == RTS:
		qp.attr.Draining = true
		qp.checkDrained()
	}
}
