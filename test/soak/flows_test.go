package soak

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/topology"
	"github.com/softib/softib/verbs"
)

// A flow moves one host's memory to another's in pieces. It writes each, reads it back, sends
// it, and counts it with an atomic.
type flow struct {
	cq, received                         *verbs.CQ
	source, target, echo, inbox, counter *verbs.MR
	counts                               *verbs.MR
	pieces, piece                        int
}

const (
	// A long piece is one whose copies the live driver shares among threads.
	shortPiece, longPiece = 20_000, 700_000
	word                  = 8
	mostPieces            = 6
	// requests is how many each piece takes.
	requests = 4
)

func (w *world) startFlow(from, to topology.Host, spread clock.Time) *flow {
	piece := shortPiece
	if !w.IsVirtual() && w.rng.IntN(6) == 0 {
		piece = longPiece
	}
	f := &flow{pieces: 1 + w.rng.IntN(mostPieces), piece: piece}
	open := func(h topology.Host) (*verbs.PD, *verbs.CQ, *verbs.QP) {
		device := verbs.Attach(w.Directory, w.Adapter(h.Adapters[0]), new(host.Scope))
		pd, cq := must(device.AllocPD()), must(device.CreateCQ(requests*mostPieces))
		return pd, cq, must(pd.CreateQP(verbs.QPConfig{SendCQ: cq, Port: 1}))
	}
	register := func(pd *verbs.PD, each int) *verbs.MR {
		return must(pd.Register(make([]byte, f.pieces*each), verbs.AllAccess))
	}
	far, received, responder := open(to)
	near, cq, qp := open(from)
	f.cq, f.source, f.echo, f.counts = cq, register(near, piece), register(near, piece), register(near, word)
	f.received, f.target, f.inbox, f.counter = received, register(far, piece), register(far, piece), register(far, word)
	_, _ = rand.NewChaCha8([32]byte{byte(w.rng.Uint32())}).Read(f.source.Bytes())
	err := verbs.Connect(responder, qp)
	for i := range f.pieces {
		err = errors.Join(err, responder.PostRecv(verbs.RecvWR{Local: f.inbox.SGE(i*piece, piece)}))
	}
	if err != nil {
		w.Fatal(err)
	}
	pause := clock.Time(w.rng.Int64N(int64(spread)/int64(f.pieces) + 1))
	w.Go(func() {
		for i := range f.pieces {
			_ = w.Sleep(w.Context(), pause) // a test that has failed may end early
			data, remote := f.source.SGE(i*piece, piece), f.target.Remote(i*piece)
			_ = qp.PostSend( // a lack of completions shows an error
				verbs.SendWR{Op: verbs.Write, Local: data, Remote: remote},
				verbs.SendWR{Op: verbs.Read, Local: f.echo.SGE(i*piece, piece), Remote: remote},
				verbs.SendWR{Op: verbs.Send, Local: data},
				verbs.SendWR{Op: verbs.FetchAdd, Local: f.counts.SGE(i*word, word), Remote: f.counter.Remote(0), Value: 1})
		}
	})
	return f
}

// traffic runs flows between random hosts for a span, and checks their data. It returns how many failed.
func (w *world) traffic(hosts []topology.Host, span clock.Time, meanwhile func()) (failed int) {
	var flows []*flow
	for range 6 {
		flows = append(flows, w.startFlow(hosts[w.rng.IntN(len(hosts))], hosts[w.rng.IntN(len(hosts))], span))
	}
	meanwhile()
	w.pass(span + 10*clock.Second)
	for _, f := range flows {
		done := make([]verbs.Completion, requests*mostPieces)
		if done = done[:f.cq.Poll(done)]; len(done) != requests*f.pieces {
			w.Fatalf("%d of %d requests completed", len(done), requests*f.pieces)
		}
		good := slices.IndexFunc(done, func(c verbs.Completion) bool { return c.Status != verbs.Success })
		if good < 0 {
			good = len(done)
		} else if failed++; !errors.Is(done[good].Status, verbs.RetryExceeded) {
			w.Errorf("a request ended in %v", done[good].Status)
		}
		w.checkData(f, good)
	}
	return failed
}

// checkData holds that the first good requests took effect, each once.
func (w *world) checkData(f *flow, good int) {
	succeeded := func(nth int) int { return (good + requests - 1 - nth) / requests }
	for nth, mr := range []*verbs.MR{f.target, f.echo, f.inbox} {
		if end := succeeded(nth) * f.piece; !bytes.Equal(mr.Bytes()[:end], f.source.Bytes()[:end]) {
			w.Errorf("a %s succeeded, and its data is wrong", []string{"write", "read", "send"}[nth])
		}
	}
	if got := f.received.Poll(make([]verbs.Completion, requests*mostPieces)); got < succeeded(2) {
		w.Errorf("%d sends succeeded, and %d were received", succeeded(2), got)
	}
	for i := range succeeded(3) {
		if got := binary.NativeEndian.Uint64(f.counts.Bytes()[i*word:]); got != uint64(i) {
			w.Errorf("atomic %d found the count at %d", i, got)
		}
	}
	if got := int(binary.NativeEndian.Uint64(f.counter.Bytes())); got < succeeded(3) || got > f.pieces {
		w.Errorf("%d of %d atomics succeeded, and the count is %d", succeeded(3), f.pieces, got)
	}
}
