package verbs

import (
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/host"
)

// A Path is the way to a port or a multicast group. Within a subnet, DLID is enough.
type Path struct {
	// Port is the local port. 0 means the first that is active.
	Port int
	DLID uint16
	SL   uint8
	// MTU is the longest datagram that fits, if package cm found the path.
	MTU int

	// Global adds a GRH with the fields below, as another subnet or a group needs.
	Global                 bool
	DGID                   GID
	HopLimit, TrafficClass uint8
	FlowLabel              uint32
}

// An AH is an address handle: a path that datagrams can be sent on.
type AH struct {
	pd    *PD
	inner *adapter.AH
	scope host.Scope
}

// CreateAH returns a handle for a path.
func (pd *PD) CreateAH(p Path) (*AH, error) {
	ah := &AH{pd: pd}
	return made(ah, pd.device.within(&pd.scope, func() error {
		port, err := pd.device.at.Port(p.Port)
		if err != nil {
			return err
		}
		ah.inner, err = pd.inner.CreateAH(port.Number, node.Address{
			DLID: wire.LID(p.DLID), SL: wire.SL(p.SL), Global: p.Global, DGID: wire.GID(p.DGID),
			HopLimit: p.HopLimit, TrafficClass: p.TrafficClass, FlowLabel: p.FlowLabel,
		})
		if err == nil {
			ah.scope.Open(&pd.scope, ah.inner.Destroy)
		}
		return err
	}))
}

// Close ends the handle.
func (ah *AH) Close() error { return ah.pd.device.within(&ah.scope, ah.scope.Close) }

// A Destination says where a datagram goes.
type Destination struct {
	// AH is the way of a UD or raw datagram, and EEC that of a reliable one.
	AH  *AH
	EEC *EEC
	// A raw datagram has no QPN or QKey.
	QPN uint32
	// QKey must be the receiver's. With OwnQKey, the sender's own is used.
	QKey uint32
	// Ethertype is for a RawEthertype queue pair.
	Ethertype uint16
}

// OwnQKey in a Destination stands for the sending queue pair's Q_Key.
const OwnQKey = 1 << 31
