package ether

import (
	"testing"

	"github.com/softib/softib/internal/engine/clock"
)

func TestACableJoinsOnlyByAgreement(t *testing.T) {
	b := Bundle{Cables: make([]Cable, 2)}
	if b.Up() {
		t.Error("it is up before LACP has started")
	}
	b.Start(new(clock.Clock), [2]MAC{LocalMAC(1), LocalMAC(2)}, 1)
	if b.Pull(0, true); b.Cables[0].Up() || !b.Cables[1].Up() || b.choose(0, 0) != &b.Cables[1] {
		t.Error("traffic has not moved to the second cable")
	}
	if b.Pull(0, false); !b.Cables[0].Up() {
		t.Error("the cable has not come back")
	}

	m, other := b.Cables[0].ends[0], b.Cables[1].ends[1]
	for range missedPDUs {
		if m.tick(); !m.is(stateDistributing) {
			t.Error("the partner was given up early")
		}
	}
	if m.tick(); m.is(stateInSync | stateCollecting | stateDistributing) {
		t.Error("a silent partner is still in use")
	}
	if m.hear(Frame(other.pdu().Data).Payload()); m.is(stateCollecting | stateDistributing) {
		t.Error("a partner that has chosen another port is in use")
	}
}

func FuzzLACP(f *testing.F) {
	self := identity{LocalMAC(1), 1, 1}
	f.Add(Frame((&member{self: identity{LocalMAC(2), 1, 1}, partner: party{self, stateAggregates}}).pdu().Data).Payload())
	f.Fuzz(func(t *testing.T, b []byte) {
		m := member{self: self}
		if m.hear(b); m.is(stateCollecting) && parseParty(b[offPartner:]).identity != self {
			t.Error("it collects from a partner that does not know it")
		}
	})
}
