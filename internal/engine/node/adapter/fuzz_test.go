package adapter_test

import (
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

// Keys allow writing only to the first half of each host's memory.
const fuzzMemory, writable = 16 << 10, 8 << 10

// A script reads its choices from a fuzzer's bytes. The ends come in pairs, of a and then of b.
type script struct {
	*rig
	data     []byte
	ends     []*end
	contexts [2]*EEC
	keys     [2][]uint32
	posted   uint64
}

func (s *script) next(n int) int {
	if len(s.data) == 0 {
		return 0
	}
	b := s.data[0]
	s.data = s.data[1:]
	return int(b) % n
}

func (s *script) size() int { return []int{8, 0, 1, 1024, 1025, 3000, 8, writable + 1}[s.next(8)] }

func (s *script) addr() uint64 {
	return base + []uint64{0, 8, 100, 4096, writable - 8, writable}[s.next(6)]
}

// key usually returns the one that allows everything.
func (s *script) key(side int) uint32 { return s.keys[side][max(s.next(24)-19, 0)] }

func (s *script) sges(side int) []SGE {
	return []SGE{{Addr: s.addr(), Len: uint32(s.size()), LKey: s.key(side)}}
}

func newScript(t *testing.T, data []byte) *script {
	s := &script{data: data}
	s.rig = newRig(t, fabric.Options{Virtual: true, Timed: s.next(4) == 0, MaxTrain: s.next(3)}, fuzzMemory)
	for side, h := range []*host{s.a, s.b} {
		h.scramble(byte(side))
		s.ok(h.region.Deregister())
		h.region = h.register(0, writable, allAccess)
		s.keys[side] = []uint32{
			h.region.Key(), h.register(0, fuzzMemory, RemoteRead|MWBind).Key(), h.unmapped(), must(h.pd.AllocWindow(WindowType2)).Key(), 0,
		}
		s.contexts[side] = must(h.CreateEEC(0))
	}
	for _, kind := range []QPType{RC, RC, UC, UD, RD, RD, RawIPv6, RawEthertype} {
		s.ends = append(s.ends, s.a.newEnd(QPConfig{Type: kind}), s.b.newEnd(QPConfig{Type: kind}))
	}
	for i := range s.ends {
		s.restart(i)
	}
	s.restartContext(0)
	s.restartContext(1)
	return s
}

func finite(a *QPAttr) { a.RNRRetry, a.RetryCount = 2, 2 }

func (s *script) restart(i int) {
	e, peer := s.ends[i], s.ends[i^1]
	e.setState(Reset)
	e.sent.list, e.received.list = nil, nil
	if e.Type() > UC {
		e.start()
		return
	}
	s.connect(e, e.Type() == RC, peer.host, peer.Number(), finite)
}

func (s *script) restartContext(side int) {
	s.ok(s.contexts[side].Modify(&QPAttr{}, AttrState))
	s.connect(s.contexts[side], true, s.ends[side^1].host, wire.QPN(s.contexts[side^1].Number()), finite)
}

func (s *script) post(i int) {
	e, peer, side := s.ends[i], s.ends[i^1], i%2
	s.posted++
	wr := SendWR{
		ID: s.posted, Op: []Op{OpSend, OpSend, OpWrite, OpRead, Op(s.next(17)), Op(s.next(7))}[s.next(6)], Flags: SendFlags(s.next(8)),
		SGEs: s.sges(side), RemoteAddr: s.addr(), RKey: s.key(side ^ 1), Imm: s.keys[s.next(2)][3], Placement: 1,
		AH:  must(e.host.pd.CreateAH(1, node.Address{DLID: peer.host.Ports[1].LID})),
		EEC: s.contexts[side], RemoteQPN: peer.Number(), RemoteQKey: testQKey,
	}
	if wr.Op == OpBind {
		window := s.keys[side][3]
		wr.Bind = Bind{WindowKey: window, NewKey: window, RegionKey: s.key(side), Access: Access(s.next(64)), Addr: s.addr(), Len: uint64(s.size())}
	}
	e.sends.list = append(e.sends.list, wr)
	e.Doorbell()
}

// forge sends a packet that no adapter made to an end, with a PSN near one that it expects.
func (s *script) forge(i int) {
	e, from, side := s.ends[i], s.ends[i^1].host.Ports[1], i%2
	t, attr := s.NewTrain(), e.Query()
	if e.Type() == RD {
		attr = s.contexts[side].Query()
	}
	from.Route(&t.Header, &node.Address{DLID: e.host.Ports[1].LID, Global: s.next(4) == 0, DGID: e.host.Ports[1].GID(0)})
	t.Opcode = [...]wire.Opcode{UC: wire.UC, UD: wire.UD, RD: wire.RD}[e.Type()] | wire.Opcode(s.next(32))
	if !t.Opcode.Valid() {
		t.Opcode, t.BECN = wire.CNP, true
	}
	t.PSN = attr.RecvPSN.Add(-max(s.next(8)-4, 0))
	if t.Opcode.Has(wire.IsResponse) {
		t.PSN = attr.SendPSN.Add(-s.next(5))
	}
	t.DestQP, t.PKey, t.QKey, t.EEC, t.AckReq = e.Number(), wire.DefaultPKey, testQKey, s.contexts[side].Number(), s.next(2) == 0
	t.VA, t.RKey, t.DMALen, t.Imm = s.addr(), s.key(side), uint32(s.size()), s.key(side)
	t.Syndrome, t.Placement, t.Selectivity = wire.Syndrome(s.next(256)), uint8(s.next(4)), uint8(s.next(2))
	t.LoadCopy(make([]byte, min(s.size(), 1024)))
	from.SendData(0, t)
}

// step leaves the engine's work undone as a rule, so that calls meet packets and copies under way.
func (s *script) step() {
	i := s.next(len(s.ends))
	switch e, choice := s.ends[i], s.next(32); {
	case choice < 10:
		s.post(i)
	case choice < 16:
		e.receives = append(e.receives, RecvWR{SGEs: s.sges(i % 2)})
	case choice < 20:
		s.forge(i)
	case choice < 23:
		for range s.next(32) {
			s.Step()
		}
	case choice < 26:
		s.pass(clock.Time(s.next(256)) * clock.Microsecond << s.next(6))
	case choice < 28:
		_ = e.Modify(&QPAttr{State: []State{SQD, RTS, RTS, Error}[s.next(4)]}, AttrState) // many are refused
	case choice < 30:
		s.restart(i)
	case choice < 31:
		s.restartContext(i % 2)
	default:
		e.host.harm(&link.Fault{Action: link.Action(s.next(5)), Skip: s.next(4), Limit: 1, Delay: 5 * clock.Millisecond})
	}
}

// Whatever is posted or arrives, each send request completes once and in order, memory
// that no key lets be written stays as it was, and no train or credit is lost.
func FuzzCallsAndPackets(f *testing.F) {
	for seed := range seeds() * 2 {
		data, rng := make([]byte, 1500), link.NewRand(seed)
		for i := range data {
			data[i] = byte(rng.Uint32())
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := newScript(t, data)
		guarded := slices.Concat(s.a.mem[writable:], s.b.mem[writable:])
		for len(s.data) > 0 {
			s.step()
		}
		for _, e := range s.ends {
			if e.State() == SQD {
				e.setState(RTS)
			}
		}
		s.settle()
		s.Run()
		for _, e := range s.ends {
			if !slices.EqualFunc(e.sent.list, e.sends.list, func(c Completion, wr SendWR) bool { return c.ID == wr.ID }) {
				t.Errorf("a %v QP in %v has %d completions for %d requests, or not in order\n%v",
					e.Type(), e.State(), len(e.sent.list), len(e.sends.list), s.Why.Events())
			}
		}
		s.same("memory with no key for writing", slices.Concat(s.a.mem[writable:], s.b.mem[writable:]), guarded)
		s.conserved()
	})
}
