package agent

import (
	"math"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A congestionLog has a switch's log or an adapter's. The latest event is the first.
type congestionLog struct {
	ofSwitch  mad.SwitchCongestionLog
	ofAdapter mad.CACongestionLog
}

func timeStamp(now clock.Time) uint32 { return uint32(now / timeStampUnit) }

func logEvent(events []mad.CongestionEvent, count *uint16, e mad.CongestionEvent) {
	copy(events[1:], events)
	if events[0] = e; *count < math.MaxUint16 {
		*count++
	}
}

func (l *congestionLog) marked(p *link.Port, h *wire.Header) {
	l.ofSwitch.Ports.Add(p.Number)
	logEvent(l.ofSwitch.Events[:], &l.ofSwitch.Count, mad.CongestionEvent{SLID: h.SLID, DLID: h.DLID, SL: h.SL, TimeStamp: timeStamp(p.Now())})
}

// heard logs a BECN that leaves its flow at or above the trigger threshold of its SL.
func (a *Agent) heard(h *wire.Header, remote wire.QPN, service wire.Opcode, index int) {
	const serviceShift = 5
	if trigger := a.congestion.triggers[h.SL]; trigger == 0 || index < int(trigger) {
		return
	}
	l := &a.congestion.log.ofAdapter
	l.Levels |= 1 << h.SL
	logEvent(l.Events[:], &l.Count, mad.CongestionEvent{
		SLID: h.SLID, DLID: h.DLID, SL: h.SL, TimeStamp: timeStamp(a.base.Env.Clock.Now()),
		LocalQP: h.DestQP, RemoteQP: remote, Service: uint8(service >> serviceShift),
	})
}

// readCongestionLog answers with the log, and starts its counts afresh.
func (a *Agent) readCongestionLog(m mad.MAD) {
	l, now := &a.congestion.log, timeStamp(a.base.Env.Clock.Now())
	clear(m.CongestionLog())
	if a.relay != nil {
		l.ofSwitch.TimeStamp = now
		mad.Encode(m.CongestionLog(), &l.ofSwitch)
		l.ofSwitch.Count, l.ofSwitch.Ports = 0, mad.PortMask{}
		return
	}
	l.ofAdapter.TimeStamp = now
	mad.Encode(m.CongestionLog(), &l.ofAdapter)
	l.ofAdapter.Count, l.ofAdapter.Levels = 0, 0
}
