package mad

import "github.com/softib/softib/internal/engine/wire"

// The messages of the connection manager. Each travels with MethodSend.
const (
	AttrREQ AttrID = iota + 0x0010
	AttrMRA
	AttrREJ
	AttrREP
	AttrRTU
	AttrDREQ
	AttrDREP
	AttrSIDRREQ
	AttrSIDRREP
	AttrLAP
	AttrAPR
)

// The room for the consumer's private data in each message, in bytes.
const (
	REQPrivateSize     = 92
	REPPrivateSize     = 196
	REJPrivateSize     = 148
	SIDRREQPrivateSize = 216
	SIDRREPPrivateSize = 136

	additionalInfoSize = 72
)

// The values of REQ.Transport.
const (
	TransportRC uint8 = iota
	TransportUC
	TransportRD
	// TransportXRC is the code of all extended transports. It stands for XRC if REQ.ExtendedTransport is ExtendedXRC.
	TransportXRC
)

// ExtendedXRC is the only value of REQ.ExtendedTransport that has a meaning.
const ExtendedXRC = 1

// CommIDs names a connection as the sender of a message sees it. Every message
// but REQ and the SIDR pair starts with it, and RTU and DREP need no more.
type CommIDs struct{ Local, Remote uint32 }

// Fields implements Attribute.
func (a *CommIDs) Fields(c *Codec) {
	Uint(c, &a.Local, 32)
	Uint(c, &a.Remote, 32)
}

// CMPath is a path as the sender of a REQ or a LAP sees it.
type CMPath struct {
	LocalLID, RemoteLID    wire.LID
	LocalGID, RemoteGID    wire.GID
	FlowLabel              uint32
	Rate                   uint8
	TrafficClass, HopLimit uint8
	SL                     wire.SL
	SubnetLocal            bool
	AckTimeout             uint8
}

func (p *CMPath) ends(c *Codec) {
	Uint(c, &p.LocalLID, 16)
	Uint(c, &p.RemoteLID, 16)
	c.Bytes(p.LocalGID[:])
	c.Bytes(p.RemoteGID[:])
	Uint(c, &p.FlowLabel, 20)
}

func (p *CMPath) service(c *Codec) {
	Uint(c, &p.SL, 4)
	c.Bool(&p.SubnetLocal)
	c.Reserved(3)
	Uint(c, &p.AckTimeout, 5)
	c.Reserved(3)
}

func (p *CMPath) inREQ(c *Codec) {
	p.ends(c)
	c.Reserved(6)
	Uint(c, &p.Rate, 6)
	Uint(c, &p.TrafficClass, 8)
	Uint(c, &p.HopLimit, 8)
	p.service(c)
}

func (p *CMPath) inLAP(c *Codec) {
	p.ends(c)
	c.Reserved(4)
	Uint(c, &p.TrafficClass, 8)
	Uint(c, &p.HopLimit, 8)
	c.Reserved(2)
	Uint(c, &p.Rate, 6)
	p.service(c)
}

// REQ asks for a connection. Its timeouts are exponents: 4.096 µs times 2^n.
type REQ struct {
	LocalCommID                        uint32
	ServiceID                          uint64
	LocalCAGUID                        wire.GUID
	LocalQKey                          uint32
	LocalQPN                           wire.QPN
	ResponderResources, InitiatorDepth uint8
	LocalEECN, RemoteEECN              uint32
	RemoteResponseTimeout              uint8
	LocalResponseTimeout               uint8
	Transport                          uint8
	FlowControl, RDCExists, SRQ        bool
	StartingPSN                        wire.PSN
	RetryCount, RNRRetryCount          uint8
	PKey                               wire.PKey
	MTU                                wire.MTU
	MaxRetries                         uint8
	ExtendedTransport                  uint8
	Primary, Alternate                 CMPath
	Private                            [REQPrivateSize]byte
}

// Fields implements Attribute.
func (a *REQ) Fields(c *Codec) {
	Uint(c, &a.LocalCommID, 32)
	c.Reserved(32)
	Uint(c, &a.ServiceID, 64)
	Uint(c, &a.LocalCAGUID, 64)
	c.Reserved(32)
	Uint(c, &a.LocalQKey, 32)
	Uint(c, &a.LocalQPN, 24)
	Uint(c, &a.ResponderResources, 8)
	Uint(c, &a.LocalEECN, 24)
	Uint(c, &a.InitiatorDepth, 8)
	Uint(c, &a.RemoteEECN, 24)
	Uint(c, &a.RemoteResponseTimeout, 5)
	Uint(c, &a.Transport, 2)
	c.Bool(&a.FlowControl)
	Uint(c, &a.StartingPSN, 24)
	Uint(c, &a.LocalResponseTimeout, 5)
	Uint(c, &a.RetryCount, 3)
	Uint(c, &a.PKey, 16)
	Uint(c, &a.MTU, 4)
	c.Bool(&a.RDCExists)
	Uint(c, &a.RNRRetryCount, 3)
	Uint(c, &a.MaxRetries, 4)
	c.Bool(&a.SRQ)
	Uint(c, &a.ExtendedTransport, 3)
	a.Primary.inREQ(c)
	a.Alternate.inREQ(c)
	c.Bytes(a.Private[:])
}

// The values of REP.Failover.
const (
	FailoverAccepted uint8 = iota
	FailoverUnsupported
	FailoverRejected
)

// REP accepts a REQ.
type REP struct {
	CommIDs
	LocalQKey                          uint32
	LocalQPN                           wire.QPN
	LocalEECN                          uint32
	StartingPSN                        wire.PSN
	ResponderResources, InitiatorDepth uint8
	TargetAckDelay, Failover           uint8
	FlowControl, SRQ                   bool
	RNRRetryCount                      uint8
	LocalCAGUID                        wire.GUID
	Private                            [REPPrivateSize]byte
}

// Fields implements Attribute.
func (a *REP) Fields(c *Codec) {
	a.CommIDs.Fields(c)
	Uint(c, &a.LocalQKey, 32)
	Uint(c, &a.LocalQPN, 24)
	c.Reserved(8)
	Uint(c, &a.LocalEECN, 24)
	c.Reserved(8)
	Uint(c, &a.StartingPSN, 24)
	c.Reserved(8)
	Uint(c, &a.ResponderResources, 8)
	Uint(c, &a.InitiatorDepth, 8)
	Uint(c, &a.TargetAckDelay, 5)
	Uint(c, &a.Failover, 2)
	c.Bool(&a.FlowControl)
	Uint(c, &a.RNRRetryCount, 3)
	c.Bool(&a.SRQ)
	c.Reserved(4)
	Uint(c, &a.LocalCAGUID, 64)
	c.Bytes(a.Private[:])
}

// The messages that an MRA or a REJ can answer. In an MRA, the last means LAP.
const (
	AnswersREQ uint8 = iota
	AnswersREP
	AnswersOther
)

// MRA says that a message has arrived, and that its answer needs more time.
type MRA struct {
	CommIDs
	Answers, ServiceTimeout uint8
}

// Fields implements Attribute.
func (a *MRA) Fields(c *Codec) {
	a.CommIDs.Fields(c)
	Uint(c, &a.Answers, 2)
	c.Reserved(6)
	Uint(c, &a.ServiceTimeout, 5)
	c.Reserved(3)
}

// DREQ asks to end a connection.
type DREQ struct {
	CommIDs
	RemoteQPN wire.QPN
}

// Fields implements Attribute.
func (a *DREQ) Fields(c *Codec) {
	a.CommIDs.Fields(c)
	Uint(c, &a.RemoteQPN, 24)
	c.Reserved(8)
}
