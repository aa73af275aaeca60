package switches

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// maxMirrorBacklog is how many blocks may wait on the analyser's lane before copies are given up.
const maxMirrorBacklog = 1 << 16

// A Mirror sends a copy of the packets at one port of a switch out of another, to an analyser.
type Mirror struct {
	From, To *node.Port
	// Keep chooses packets, unless it is nil.
	Keep func(link.Direction, []byte) bool
	// Copied counts packets. Missed counts those that were damaged, or that the analyser's link could not take.
	Copied, Missed int

	analyser *link.Port
	tap      link.Tap
}

// A sniffer owns an analyser's port. Copies pass the port's counters and taps, and end there.
type sniffer struct{ link.Owner }

func (s sniffer) Receive(p *link.Port, t *link.Train) {
	if t.Mirrored {
		t.Free()
		return
	}
	s.Owner.Receive(p, t)
}

// Start begins copying. Analyser is the adapter at the far end of To's cable.
func (m *Mirror) Start(analyser link.Owner) {
	m.analyser, m.tap.See = m.To.Peer(), m.see
	m.analyser.SetOwner(sniffer{analyser})
	m.From.AddTap(&m.tap)
}

// Stop undoes Start. The sniffer stays, for copies that are on their way.
func (m *Mirror) Stop() { m.From.RemoveTap(&m.tap) }

func (m *Mirror) see(_ clock.Time, d link.Direction, packet []byte) {
	if m.Keep != nil && !m.Keep(d, packet) {
		return
	}
	var h wire.Header
	payload, err := h.ParsePacket(packet)
	if h.VL != wire.VL15 && uint8(h.VL) >= m.To.OperationalVLs {
		h.VL = 0
	}
	if err != nil || !wire.CheckVCRC(packet) || m.To.Peer() != m.analyser || m.To.State != link.Active ||
		len(payload) > m.To.NeighborMTU.Bytes() || m.To.Backlog(h.VL) > maxMirrorBacklog {
		m.Missed++
		return
	}
	t := m.To.Env.NewTrain()
	t.Header, t.Mirrored = h, true
	t.LoadCopy(payload)
	m.Copied++
	m.To.Send(t)
}
