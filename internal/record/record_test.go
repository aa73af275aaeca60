package record

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/adapter"
)

const period = 100 * time.Microsecond

// A rig plays the fabric and the clock.
type rig struct {
	*Recorder
	clock time.Duration
}

func (*rig) Enter()          {}
func (*rig) Leave()          {}
func (*rig) ExpectDoorbell() {}

func newRig(t *testing.T) *rig {
	r := new(rig)
	r.Recorder = &Recorder{fabric: r, now: func() time.Duration { r.clock++; return r.clock }}
	t.Cleanup(r.Close)
	return r
}

// A player plays a program, and is its own sampler.
type player struct {
	rig      *rig
	program  *Program
	qp       *QP
	cq       *CQ
	unpolled int
	samples  []Sample
}

func (p *player) Append(all []Sample) []Sample {
	all, p.samples = append(all, p.samples...), nil
	return all
}

func (*player) Close() string { return "" }

func (r *rig) join(host string) *player {
	p := &player{rig: r}
	p.program = r.Join(Identity{Host: host, Name: "test", MPIRank: -1}, p)
	p.qp, p.cq = p.program.NewQP(func() int { return 0 }), p.program.NewCQ(func() int { return p.unpolled })
	return p
}

// runs takes a sample for each letter: Own, System, Verbs, Middleware, or a loop that is stuck (=).
func (p *player) runs(places string) {
	for _, letter := range places {
		p.rig.clock += period
		s := Sample{At: p.rig.clock, Span: period, PC: 1}
		if letter != '=' {
			s.Place, s.State = Place(strings.IndexRune("OSVM", letter)), uint64(s.At)
		}
		p.samples = append(p.samples, s)
	}
	p.rig.takeBatch(nil)
}

func (p *player) complete(op adapter.CompletionOp, note *link.Note) {
	p.cq.Pushed(&adapter.Completion{Op: op, Note: note}, false)
}

func (p *player) send(size int, to ...*player) {
	note := p.qp.Sending(adapter.OpSend, size)
	for _, receiver := range to {
		receiver.complete(adapter.DidRecv, note)
	}
}

func (p *player) read(size int, from *player) {
	note := p.qp.Sending(adapter.OpRead, size)
	from.qp.Served(note)
	p.complete(adapter.DidRead, note)
}

// block ends the recording, and returns the operations of a rank on one line.
func (r *rig) block(t *testing.T, rank int) string {
	r.end()
	var text strings.Builder
	if err := r.Write(&text, false, false); err != nil {
		t.Fatal(err)
	}
	_, block, _ := strings.Cut(text.String(), fmt.Sprintf("rank %d {\n", rank))
	block, _, _ = strings.Cut(block, "\n}")
	return strings.NewReplacer("\n", "; ", " nic 0", "", " cpu 1", "").Replace(block)
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func TestWhatCountsAsCompute(t *testing.T) {
	for places, want := range map[string]int{
		"OOSOOVVVV":      5,
		"VVOVVOSVVSSSV":  0, // a loop round ibv_poll_cq
		"OVVV":           1,
		"OVOV":           1,
		"MMOMMSSM":       1,
		"VSSSSSSSSV":     8, // a large copy
		"OOOOO=========": 5,
		"=========":      0,
	} {
		r := newRig(t)
		p := r.join("a")
		p.runs(places)
		long, brief := p.program.compute.takeGap()
		same(t, places, long+brief+p.program.compute.brief, time.Duration(want)*period)
	}
}

func TestBriefComputeIsSpread(t *testing.T) {
	var c computeMeter
	for gap := range 400 {
		if gap%4 == 0 {
			c.add(&Sample{Span: period, PC: 1, State: uint64(gap + 1)})
		}
		if _, brief := c.takeGap(); gap > 100 && (brief < period/5 || brief > period/3) {
			t.Fatalf("gap %d is %v, want about %v", gap, brief, period/4)
		}
	}
}

func TestComputeDoesNotWaitForWhatArrivesDuringIt(t *testing.T) {
	r := newRig(t)
	a, b := r.join("a"), r.join("b")
	a.runs("OOOO")
	b.send(1, a)
	a.runs("OOOO")
	a.send(2, b)
	same(t, "rank 0", r.block(t, 0),
		"l1: recv 1b from 1 tag 1; l2: calc 800000; l3: calc 0; l3 requires l1; l3 requires l2; l4: send 2b to 1 tag 2; l4 requires l3")
}

func TestSendDoesNotWaitForWhatIsUnpolled(t *testing.T) {
	r := newRig(t)
	a, b := r.join("a"), r.join("b")
	a.unpolled = 1
	b.send(1, a)
	a.send(2, b)
	same(t, "rank 0", r.block(t, 0), "l1: recv 1b from 1 tag 1; l2: calc 0; l2 requires l1; l3: send 2b to 1 tag 2")
}

func TestRendezvousReadWaitsOnlyForItsOffer(t *testing.T) {
	r := newRig(t)
	a, b := r.join("a"), r.join("b")
	a.runs("M")
	b.runs("M")
	a.send(60, b)
	b.send(60, a)
	b.read(1000, a)
	b.send(20, a)
	a.read(1000, b)
	block := r.block(t, 0)
	for _, want := range []string{"l2: recv 60b from 1", "l6: send 0b to 1 tag 6; l6 requires l2; l7: recv 1000b"} {
		if !strings.Contains(block, want) {
			t.Errorf("want %q in %s", want, block)
		}
	}
}

func TestMulticastAndLoss(t *testing.T) {
	r := newRig(t)
	a, b, c := r.join("a"), r.join("b"), r.join("c")
	a.send(1)
	a.send(2, b, c)
	same(t, "rank 0", r.block(t, 0), "l1: send 2b to 1 tag 1; l2: send 2b to 2 tag 2")
	s, _ := r.Summary()
	same(t, "warnings", fmt.Sprint(s.Warnings), "[the recording leaves out 1 of 2 messages, which were lost or went to no program]")
}

func TestLaterProgramContinuesItsHostsRank(t *testing.T) {
	r := newRig(t)
	a, b := r.join("a"), r.join("b")
	a.send(1, b)
	a.runs("OOOO")
	a.program.Exit()
	r.join("a").send(2, b)
	same(t, "rank 0", r.block(t, 0), "l1: send 1b to 1 tag 1; l2: calc 400000; l3: send 2b to 1 tag 2; l3 requires l2")
}

func TestLongRunGoesToDisk(t *testing.T) {
	const messages = 30000
	r := newRig(t)
	a, b := r.join("a"), r.join("b")
	for i := range messages {
		b.qp.Served(a.qp.Sending(adapter.OpWrite, i))
		b.runs("O") // it never stops to look
	}
	if rank := b.program.rank; len(rank.ops.chunks) == 0 || len(rank.ops.tail) > chunkLen || len(rank.seen) > 1 || len(r.events) != 0 {
		t.Errorf("%d chunks are on disk; %d bytes, %d dependencies and %d events are in memory", len(rank.ops.chunks), len(rank.ops.tail), len(rank.seen), len(r.events))
	}
	sends := strings.Split(r.block(t, 0), "; ")
	same(t, "messages", len(sends), messages)
	for i, send := range sends {
		same(t, "a send", send, fmt.Sprintf("l%d: send %db to 1 tag %[1]d", i+1, i))
	}
}

func TestNoTemporaryFile(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	r := newRig(t)
	a, b := r.join("a"), r.join("b")
	for range chunkLen / 4 {
		a.send(1, b)
	}
	r.end()
	if _, err := r.Summary(); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("got %v", err)
	}
}

func TestMessageFromAheadWaitsForOurOwnStep(t *testing.T) {
	for _, alone := range []bool{false, true} {
		r := newRig(t)
		a, b, c := r.join("a"), r.join("b"), r.join("c")
		a.runs("M")
		b.runs("OOOO")
		if b.send(1, a); !alone {
			c.send(2, a)
		}
		a.runs("OOOOO")
		a.send(3, b)
		block := r.block(t, 0)
		// With no other message to end its wait, it did need the one from ahead.
		same(t, block, strings.Index(block, "requires l1") < strings.Index(block, "calc 500000"), alone)
	}
}
