package mad

import "github.com/softib/softib/internal/engine/wire"

// AttrCongestionLog is a SwitchCongestionLog or a CACongestionLog.
const AttrCongestionLog AttrID = 0x0013

// CongestionLog returns the bytes of that attribute, which start before the class's usual data.
func (m MAD) CongestionLog() []byte {
	const offset = 32
	return m[offset:]
}

// A CongestionEvent is a packet that a switch marked, or a BECN that an adapter acted on.
type CongestionEvent struct {
	SLID, DLID wire.LID
	SL         wire.SL
	TimeStamp  uint32
	// The rest is in an adapter's log only.
	LocalQP, RemoteQP wire.QPN
	Service           uint8
}

// A SwitchCongestionLog has the latest packets that a switch marked.
type SwitchCongestionLog struct {
	// Count and Ports cover the time since the log was last read.
	Count     uint16
	Ports     PortMask
	TimeStamp uint32
	Events    [15]CongestionEvent
}

// Fields declares the layout.
func (l *SwitchCongestionLog) Fields(c *Codec) {
	logType := uint8(1)
	Uint(c, &logType, 8)
	c.Reserved(8)
	Uint(c, &l.Count, 16)
	Uint(c, &l.TimeStamp, 32)
	c.Bytes(l.Ports[:])
	for i := range l.Events {
		e := &l.Events[i]
		Uint(c, &e.SLID, 16)
		Uint(c, &e.DLID, 16)
		Uint(c, &e.SL, 4)
		c.Reserved(28)
		Uint(c, &e.TimeStamp, 32)
	}
}

// A CACongestionLog has the latest BECNs that took a flow to its trigger threshold.
type CACongestionLog struct {
	// Count and Levels, which has a bit for each SL, cover the time since the log was last read.
	Count, Levels uint16
	TimeStamp     uint32
	Events        [13]CongestionEvent
}

// Fields declares the layout.
func (l *CACongestionLog) Fields(c *Codec) {
	logType := uint8(2)
	Uint(c, &logType, 8)
	c.Reserved(8)
	Uint(c, &l.Count, 16)
	Uint(c, &l.Levels, 16)
	c.Reserved(16)
	Uint(c, &l.TimeStamp, 32)
	for i := range l.Events {
		e := &l.Events[i]
		Uint(c, &e.LocalQP, 24)
		Uint(c, &e.SL, 4)
		Uint(c, &e.Service, 4)
		Uint(c, &e.RemoteQP, 24)
		c.Reserved(8)
		Uint(c, &e.DLID, 16)
		Uint(c, &e.SLID, 16)
		Uint(c, &e.TimeStamp, 32)
	}
}
