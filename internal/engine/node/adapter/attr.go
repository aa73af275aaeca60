package adapter

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// A State is a QP's state.
type State uint8

// The states.
const (
	Reset State = iota
	Init
	RTR
	RTS
	SQD
	SQE
	Error
)

func (s State) String() string {
	if s > Error {
		return fmt.Sprintf("state %d", uint8(s))
	}
	return [...]string{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"}[s]
}

// A Migration is the state of automatic path migration.
type Migration uint8

// The states of migration.
const (
	Migrated Migration = iota
	Rearm
	Armed
)

// A Path is the way to a QP's peer.
type Path struct {
	node.Address
	Port      int
	PKeyIndex uint16
	// Timeout is the wait for an ACK, as 4.096 µs × 2^Timeout. 0 is for ever.
	Timeout uint8
}

// QPAttr is a QP's attributes.
type QPAttr struct {
	State, CurrentState State
	Migration           Migration
	MTU                 wire.MTU
	Access              Access
	QKey                uint32
	RecvPSN, SendPSN    wire.PSN
	DestQP              wire.QPN
	// The parts of Path are set by AttrAddress, AttrPort, AttrPKeyIndex and AttrTimeout.
	Path, AltPath Path

	MaxReads, MaxDestReads uint8
	MinRNRTimer            uint8
	// An RNRRetry of 7 is for ever.
	RetryCount, RNRRetry uint8
	// NotifyDrained asks for EventSQDrained. Draining is set by Query, until then.
	NotifyDrained, Draining bool
}

// An AttrMask says which attributes to set.
type AttrMask uint32

// The attributes.
const (
	AttrState AttrMask = 1 << iota
	AttrCurrentState
	AttrNotifyDrained
	AttrAccess
	AttrPKeyIndex
	AttrPort
	AttrQKey
	AttrAddress
	AttrMTU
	AttrTimeout
	AttrRetryCount
	AttrRNRRetry
	AttrRecvPSN
	AttrMaxReads
	AttrAltPath
	AttrMinRNRTimer
	AttrSendPSN
	AttrMaxDestReads
	AttrMigration
	AttrCap
	AttrDestQP
)

var attrNames = [...]string{
	"STATE", "CUR_STATE", "EN_SQD_ASYNC_NOTIFY", "ACCESS_FLAGS", "PKEY_INDEX", "PORT", "QKEY", "AV", "PATH_MTU",
	"TIMEOUT", "RETRY_CNT", "RNR_RETRY", "RQ_PSN", "MAX_QP_RD_ATOMIC", "ALT_PATH", "MIN_RNR_TIMER", "SQ_PSN",
	"MAX_DEST_RD_ATOMIC", "PATH_MIG_STATE", "CAP", "DEST_QPN",
}

// String lists the attributes by their names in libibverbs.
func (m AttrMask) String() string {
	var names []string
	for ; m != 0; m &= m - 1 {
		if i := bits.TrailingZeros32(uint32(m)); i < len(attrNames) {
			names = append(names, "IBV_QP_"+attrNames[i])
		} else {
			names = append(names, fmt.Sprintf("bit %d", i))
		}
	}
	return strings.Join(names, ", ")
}

// A rule is the attributes that a change of state needs, and the others that it allows.
type rule struct{ required, optional AttrMask }

// ruleFor returns the rule for a change of state, if the architecture has that change.
func ruleFor(kind QPType, from, to State) (rule, bool) {
	switch {
	case kind == XRCSend || kind == XRCRecv:
		r, ok := ruleFor(RC, from, to)
		return rule{r.required &^ ignoredAttrs[kind], r.optional}, ok
	case from == Reset && to == Error: // Linux refuses it
		return rule{}, false
	case to == Reset, to == Error:
		return rule{}, true
	case from == RTS && to == SQD:
		return rule{optional: AttrNotifyDrained}, true
	case from == SQE && (to != RTS || kind == RC):
		return rule{}, false
	case kind.isConnected():
		r, ok := connectedRules[[2]State{from, to}]
		if kind == UC {
			r = rule{r.required &^ reliableAttrs, r.optional &^ reliableAttrs}
		}
		return r, ok
	}
	r, ok := datagramRules[[2]State{from, to}]
	switch kind {
	case RD:
		// The path and the sequence numbers are the end-to-end context's.
		r = rule{r.required &^ (AttrPKeyIndex | AttrPort | AttrSendPSN), r.optional | r.required | AttrAccess | AttrMinRNRTimer}
	case RawIPv6, RawEthertype:
		r = rule{r.required & AttrPort, r.optional | r.required}
	default:
	}
	return r, ok
}

const (
	reliableAttrs = AttrTimeout | AttrRetryCount | AttrRNRRetry | AttrMaxReads | AttrMaxDestReads | AttrMinRNRTimer
	runningAttrs  = AttrCurrentState | AttrAccess | AttrAltPath | AttrMigration | AttrMinRNRTimer
)

var connectedRules = map[[2]State]rule{
	{Reset, Init}: {required: AttrPKeyIndex | AttrPort | AttrAccess},
	{Init, Init}:  {optional: AttrPKeyIndex | AttrPort | AttrAccess},
	{Init, RTR}:   {AttrAddress | AttrMTU | AttrDestQP | AttrRecvPSN | AttrMaxDestReads | AttrMinRNRTimer, AttrAltPath | AttrAccess | AttrPKeyIndex},
	{RTR, RTS}:    {AttrSendPSN | AttrTimeout | AttrRetryCount | AttrRNRRetry | AttrMaxReads, runningAttrs},
	{RTS, RTS}:    {optional: runningAttrs},
	{SQD, RTS}:    {optional: runningAttrs},
	{SQD, SQD}:    {optional: runningAttrs&^AttrCurrentState | reliableAttrs | AttrAddress | AttrPort | AttrPKeyIndex},
	{SQE, RTS}:    {optional: AttrCurrentState | AttrAccess},
}

var datagramRules = map[[2]State]rule{
	{Reset, Init}: {required: AttrPKeyIndex | AttrPort | AttrQKey},
	{Init, Init}:  {optional: AttrPKeyIndex | AttrPort | AttrQKey},
	{Init, RTR}:   {optional: AttrPKeyIndex | AttrQKey},
	{RTR, RTS}:    {AttrSendPSN, AttrCurrentState | AttrQKey},
	{RTS, RTS}:    {optional: AttrCurrentState | AttrQKey},
	{SQD, RTS}:    {optional: AttrCurrentState | AttrQKey},
	{SQD, SQD}:    {optional: AttrPKeyIndex | AttrQKey},
	{SQE, RTS}:    {optional: AttrCurrentState | AttrQKey},
}
