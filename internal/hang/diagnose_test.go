package hang

import (
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
)

// receiver returns a process at a LID, asleep on an armed CQ with one receive posted for the one at another.
func receiver(own, far wire.LID) *Process {
	channel := File{1, uint64(own)}
	return &Process{
		PID: int(own), Name: "program",
		Threads: []Thread{{ID: int(own), Doing: Reading, Files: []File{channel}, Endless: true}},
		CQs:     []CQ{{Channel: channel, Armed: true}},
		QPs: []QP{{
			Number: 0x11, Type: adapter.RC, State: adapter.RTS, Ports: []Port{{LID: own}}, PeerLID: far, PeerQP: 0x11,
			Progress: adapter.Progress{Receives: 1},
		}},
	}
}

func TestOnlyAWaitThatCannotEndIsCertain(t *testing.T) {
	awake := func(p *Process) { p.Threads = nil }
	for name, c := range map[string]struct {
		change        func(own, far *Process)
		want          *finding.Kind
		hung, certain bool
	}{
		"both wait":                     {func(_, _ *Process) {}, finding.Deadlock, true, true},
		"the peer is awake":             {func(_, far *Process) { awake(far) }, nil, false, false},
		"the peer's wait has a timeout": {func(_, far *Process) { far.Threads[0].Endless = false }, nil, false, false},
		"the peer also waits for a socket": {
			func(_, far *Process) { far.Threads[0].Files = append(far.Threads[0].Files, File{9, 9}) }, nil, false, false,
		},
		"a message is on its way": {func(_, far *Process) { far.QPs[0].Sends = 1 }, nil, false, false},
		"the peer has yet to set up its QP": {
			func(_, far *Process) { awake(far); far.QPs[0].State, far.QPs[0].PeerLID = adapter.Reset, 0 }, nil, false, false,
		},
		"the peer has failed, and may recover": {
			func(_, far *Process) { awake(far); far.QPs[0].State = adapter.Error }, finding.PeerGone, true, false,
		},
		"the peer is gone": {func(_, far *Process) { far.QPs = nil }, finding.PeerGone, true, true},
		"the peer is gone, and another thread waits for clients": {func(own, far *Process) {
			far.QPs, own.Threads = nil, append(own.Threads, Thread{ID: 9, Doing: Sleeping})
		}, nil, false, false},
		"another thread may yet arm the CQ": {func(own, _ *Process) {
			own.CQs[0].Armed, own.Threads = false, append(own.Threads, Thread{ID: 9, Doing: Running})
		}, nil, false, false},
		"the other thread only joins": {func(own, _ *Process) {
			own.CQs[0].Armed, own.Threads = false, append(own.Threads, Thread{ID: 9, Doing: Locked, Endless: true})
		}, finding.CQNotArmed, true, true},
		"the doorbell that arms it is not yet taken": {func(own, _ *Process) { own.CQs[0].Armed, own.CQs[0].Changing = false, true }, nil, false, false},
		"a packet was lost": {func(own, far *Process) {
			awake(far)
			own.QPs[0].NoTimeout, own.QPs[0].Progress = true, adapter.Progress{Sends: 1, Unanswered: true}
		}, finding.AckLost, true, true},
	} {
		own, far := receiver(1, 2), receiver(2, 1)
		c.change(own, far)
		w := Diagnose(&Snapshot{Processes: []*Process{own, far}}, func(*QP) Reach { return Reach{Seen: true} })[0]
		if w.Kind != c.want || w.Hung != c.hung || w.Certain != c.certain {
			t.Errorf("%s: got %v, hung %v, certain %v: %s", name, w.Kind, w.Hung, w.Certain, w.Summary())
		}
	}
}

func TestASoundWaitGetsNoAdvice(t *testing.T) {
	own, far := receiver(1, 2), receiver(2, 1)
	far.Threads, own.CMFiles = nil, []File{{2, 2}}
	own.CQs = append(own.CQs, CQ{Channel: File{3, 3}})
	own.Threads[0].Files = append(own.Threads[0].Files, File{2, 2}, File{3, 3})
	w := Diagnose(&Snapshot{Processes: []*Process{own, far}}, func(*QP) Reach { return Reach{Seen: true} })[0]
	if w.Hung || !strings.Contains(w.Summary(), "1 receive posted") || len(w.Details()) > 0 {
		t.Errorf("got %s, and %q", w.Summary(), w.Details())
	}
}
