package parts

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

const (
	// window is how much one lane of a cut cable may have under way, in bytes. One QP sends that
	// much before it needs an ACK, so its packets need not wait in a switch, where they would leave the cache.
	window = 4 << 20
	// maxManagementBacklog is where VL15, which has no credits, starts to drop.
	maxManagementBacklog = 64 << 20
)

// A standIn owns the far port of a cut cable. All of it is guarded by the fabric's lock.
//
// A train that reaches it keeps its place in the port's buffer until the other part has
// passed the train on, so back-pressure crosses the trunk lane by lane.
type standIn struct {
	peer  *peer
	cable int
	port  *link.Port
	// carries is nil once the cable is gone. Its number is not used again.
	carries *link.Cable

	// held has the trains that were sent and not yet credited, and uncredited counts the
	// other part's trains that wait in the port.
	held       [wire.VL15][]*link.Train
	uncredited [wire.VL15]uint32

	linkDowns uint32
	applying  bool
	// sentState is the near port's state as last sent, and farState the real far port's as last
	// received. Both are nil until the trunk has carried the first.
	sentState, farState *endState
}

// An endState is what one end of a cable must know of the other.
type endState struct {
	// Able is set if the port has power, is enabled and is plugged in. Rates are those that it can train to.
	Able  bool
	Rates link.Rates
	// LinkDowns counts the times that this end took the link down.
	LinkDowns uint32
	// SymbolErrors and RcvErrors count what was damaged on the way to the other end.
	SymbolErrors, RcvErrors uint64
}

func newStandIn(p *peer, cable int, port *link.Port) *standIn {
	s := &standIn{peer: p, cable: cable, port: port, carries: port.Cable()}
	port.SetOwner(s)
	port.Sent, port.BufferBlocks = s.returnCredits, window/link.BlockLen
	// The real port makes these checks, with the values that the manager gave it.
	port.OperationalVLs, port.NeighborMTU = uint8(wire.VL15), wire.MTU4096
	return s
}

// PortChanged implements link.Owner.
func (s *standIn) PortChanged(p *link.Port, _ link.State) {
	switch p.State {
	case link.Down:
		if !s.applying {
			s.linkDowns++
		}
	case link.Init, link.Armed:
		p.Advance(p.State + 1)
	case link.Active:
	}
	s.sync()
}

// sync tells the other part of any change at the near port.
func (s *standIn) sync() {
	if s.peer.trunk == nil || s.carries == nil || s.port.Peer() == nil {
		return
	}
	near, cable := s.port.Peer(), s.port.Cable()
	state := endState{
		Able: near.Powered() && near.Physical != link.Disabled && !cable.IsCut(), Rates: near.Enabled, LinkDowns: s.linkDowns,
		SymbolErrors: s.port.Counters[link.SymbolErrors], RcvErrors: s.port.Counters[link.RcvErrors],
	}
	if limit := cable.Limit(); limit.Width != 0 {
		state.Rates.Widths &= 2<<limit.Width - 1
	}
	if limit := cable.Limit(); limit.Speed != 0 {
		state.Rates.Speeds &= 2<<limit.Speed - 1
	}
	if s.sentState == nil || *s.sentState != state {
		s.sentState = new(state)
		s.peer.trunk.sent++
		body, _ := binary.Append(nil, binary.BigEndian, state) // it has a fixed size
		s.peer.trunk.send(frame{kind: stateFrame, cable: s.cable, body: body}, nil)
	}
}

// applyState makes the stand-in's port follow the state that the real port has sent.
func (s *standIn) applyState(body []byte) error {
	var state endState
	if _, err := binary.Decode(body, binary.BigEndian, &state); err != nil {
		return errors.New("a port's state is cut short")
	}
	if s.farState == nil {
		// The other part may have ignored our state, because it did not know the cable yet. Send it again.
		s.sentState = nil
		defer s.sync()
	}
	before := cmp.Or(s.farState, &state)
	s.farState, s.applying = &state, true
	defer func() { s.applying = false }()
	near := s.port.Peer()
	near.Counters[link.SymbolErrors] += state.SymbolErrors - before.SymbolErrors
	near.Counters[link.RcvErrors] += state.RcvErrors - before.RcvErrors

	s.port.Enabled = state.Rates
	if state.Able && s.port.Powered() && (state.LinkDowns != before.LinkDowns || s.port.State == link.Down) {
		if state.Rates != before.Rates {
			near.NoteRetraining()
		}
		s.port.SetPhysical(link.Polling)
	}
	s.port.SetPower(state.Able)
	return nil
}

// reset takes the link down when the trunk is lost.
func (s *standIn) reset() {
	if s.carries == nil {
		return
	}
	s.port.SetPower(false)
	for vl := range s.held {
		s.release(wire.VL(vl), len(s.held[vl]))
	}
	s.uncredited, s.sentState, s.farState = [wire.VL15]uint32{}, nil, nil
}

// Receive implements link.Owner.
func (s *standIn) Receive(p *link.Port, t *link.Train) {
	trunk := s.peer.trunk
	if t.VL == wire.VL15 && trunk.backlog() > maxManagementBacklog {
		p.Drop(t, link.VL15Dropped, why.Overflow, "the connection to the part that has this port is too far behind")
		return
	}
	trunk.send(frame{kind: trainFrame, extra: t.Hops, cable: s.cable}, func(b []byte) []byte {
		for i := range t.Count {
			b = t.AppendPacket(b, i)
		}
		return b
	})
	trunk.awaitReceipt(t)
	if t.VL == wire.VL15 {
		trunk.sent++
		t.Free()
		return
	}
	t.Buf.Release()
	t.Buf = nil
	s.held[t.VL] = append(s.held[t.VL], t)
	s.peer.mesh.fabric.AddBacklog(t.Len)
}

func (s *standIn) credit(vl uint8, body []byte) error {
	if int(vl) >= len(s.held) || len(body) != 4 || int64(binary.BigEndian.Uint32(body)) > int64(len(s.held[vl])) {
		return errors.New("credits for what was never sent")
	}
	s.release(wire.VL(vl), int(binary.BigEndian.Uint32(body)))
	return nil
}

func (s *standIn) release(vl wire.VL, trains int) {
	for _, t := range s.held[vl][:trains] {
		s.peer.mesh.fabric.RemoveBacklog(t.Len)
		t.Free()
	}
	s.held[vl] = slices.Delete(s.held[vl], 0, trains)
}

// inject sends a train from the other part on to the near port.
func (s *standIn) inject(from *trainReader, hops uint8, x *link.Exchange) {
	t, near := from.build(s.port.Env), s.port.Peer()
	t.Hops = hops
	t.SetExchange(x)
	vl := t.VL
	if vl != wire.VL15 {
		s.uncredited[vl]++
	}
	// A link that has just trained again can have an old window under way beside the new.
	const overrun = 4 * window
	switch {
	case from.badCRC:
		near.Drop(t, link.RcvErrors, why.BadCRC, "bad CRC on a packet from another part")
	case s.port.Backlog(vl) > overrun:
		near.Drop(t, link.ExcessiveBufferOverruns, why.Overflow, "another part sent more than its credits allow")
	default:
		s.port.Send(t)
	}
	s.returnCredits(vl)
}

// returnCredits returns credits once nothing waits on a lane.
func (s *standIn) returnCredits(vl wire.VL) {
	if vl == wire.VL15 || s.uncredited[vl] == 0 || s.port.Backlog(vl) > 0 || s.peer.trunk == nil {
		return
	}
	var count [4]byte
	binary.BigEndian.PutUint32(count[:], s.uncredited[vl])
	s.uncredited[vl] = 0
	s.peer.trunk.send(frame{kind: creditFrame, extra: uint8(vl), cable: s.cable, body: count[:]}, nil)
}
