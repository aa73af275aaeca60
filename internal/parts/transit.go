package parts

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// A packet that waits for another part's processor is late and not lost, like one that waits for
// ours (see link/transit.go). This file tells timers what is still in transit in other parts.
// The fabric's lock guards all of it.

const (
	// receiptInterval is how often a part sends the receipts that are due.
	receiptInterval = 10 * clock.Millisecond
	receiptLen      = 8
	// pingInterval is the least time between rounds of pings. An echo that takes longer is late.
	pingInterval = 20 * clock.Millisecond
	// idleRounds is how many rounds in a row must find no work before the parts count as idle.
	idleRounds = 10
)

// receipts follows the trains that cross one trunk. Both ends number them in order. The sender keeps a
// train's exchange in transit until it gets a receipt with that number. The receiver sends it once
// neither the train nor a response to it is in transit, there or in any part that they went on to.
type receipts struct {
	sent, taken uint64
	awaited     map[uint64]*link.Exchange
	owed        []*owedReceipt
	timer       clock.Timer
}

type owedReceipt struct {
	link.Exchange
	number uint64
}

// awaitReceipt is called for each train that is sent.
func (t *trunk) awaitReceipt(train *link.Train) {
	r := &t.receipts
	if x := train.Exchange(); x != nil && isReliable(&train.Header) {
		x.Hold()
		r.awaited[r.sent] = x
		train.SetExchange(nil)
	}
	r.sent++
	t.peer.mesh.noteTraffic(&train.Header)
}

// oweReceipt is called for each train that arrives. It returns the train's exchange in this part, or nil.
func (t *trunk) oweReceipt(h *wire.Header) *link.Exchange {
	r := &t.receipts
	number := r.taken
	r.taken++
	if t.peer.mesh.noteTraffic(h); !isReliable(h) {
		return nil
	}
	owed := &owedReceipt{number: number}
	if r.owed = append(r.owed, owed); !r.timer.IsSet() {
		t.fabric.Clock.After(&r.timer, receiptInterval)
	}
	return &owed.Exchange
}

func isReliable(h *wire.Header) bool {
	return !h.IsRaw() && h.Opcode.Transport() != wire.UC && h.Opcode.Transport() != wire.UD
}

func (t *trunk) sendReceipts() {
	r := &t.receipts
	var numbers []byte
	r.owed = slices.DeleteFunc(r.owed, func(owed *owedReceipt) bool {
		due := !t.fabric.InTransit(&owed.Exchange)
		if due {
			numbers = binary.BigEndian.AppendUint64(numbers, owed.number)
		}
		return due
	})
	for body := range slices.Chunk(numbers, maxFrame) {
		t.send(frame{kind: receiptFrame, body: body}, nil)
	}
	if len(r.owed) > 0 {
		t.fabric.Clock.After(&r.timer, receiptInterval)
	}
}

func (r *receipts) take(body []byte) error {
	if len(body)%receiptLen != 0 {
		return errors.New("a receipt is cut short")
	}
	for field := range slices.Chunk(body, receiptLen) {
		number := binary.BigEndian.Uint64(field)
		if x := r.awaited[number]; x != nil {
			x.Release()
			delete(r.awaited, number)
		}
	}
	return nil
}

// dropReceipts is for a trunk that is lost, and its trains with it.
func (t *trunk) dropReceipts() {
	for _, x := range t.receipts.awaited {
		x.Release()
	}
	clear(t.receipts.awaited)
	t.fabric.Clock.Stop(&t.receipts.timer)
}

// activity is what a part knows of whether the others run, and have work. It learns that from rounds
// of pings, which it sends only while timers ask.
type activity struct {
	// trafficAt is when data last crossed a trunk of this part, and pingedAt when the last round began.
	trafficAt, pingedAt clock.Time
	// quietRounds counts the rounds that have begun since any part was known to have work.
	quietRounds int
}

func (m *Mesh) noteTraffic(h *wire.Header) {
	if h.IsRaw() || h.DestQP > wire.QP1 {
		m.activity.trafficAt, m.activity.quietRounds = m.fabric.Clock.Now(), 0
	}
}

func (m *Mesh) hasWork() bool {
	f := m.fabric
	return f.Pending() || f.DMA.Busy() || f.Clock.Now()-m.activity.trafficAt < pingInterval
}

// ping begins a round, if it is time for one. It reports whether an echo of the last is late.
func (m *Mesh) ping() (late bool) {
	a, now := &m.activity, m.fabric.Clock.Now()
	if now-a.pingedAt < pingInterval {
		return false
	}
	if slices.ContainsFunc(m.peers, func(p *peer) bool { return p.trunk != nil && p.trunk.pinged }) {
		a.quietRounds = 0
		return true
	}
	a.pingedAt = now
	a.quietRounds++
	for _, p := range m.peers {
		if p.trunk != nil {
			p.trunk.pinged = true
			p.trunk.send(frame{kind: pingFrame}, nil)
		}
	}
	return false
}

func (t *trunk) sendEcho() {
	echo := frame{kind: echoFrame}
	if t.peer.mesh.hasWork() {
		echo.extra = 1
	}
	t.send(echo, nil)
}

func (t *trunk) takeEcho(echo frame) {
	if t.pinged = false; echo.extra != 0 {
		t.peer.mesh.activity.quietRounds = 0
	}
}

// Lagging implements link.Remote.
func (m *Mesh) Lagging() bool { return m.ping() }

// Idle implements link.Remote. It is what lets a credit loop through several parts time out.
func (m *Mesh) Idle() bool {
	return !m.hasWork() && !m.ping() && m.activity.quietRounds > idleRounds
}
