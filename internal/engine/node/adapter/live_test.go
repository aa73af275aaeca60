package adapter_test

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

// The live driver shares copies among callers, a helper and the background. Here nobody
// calls it but to post, and there is no timeout, so a copy that it left behind would stay so.
func TestLiveSendersStrandNoCopy(t *testing.T) {
	const share, senders, bursts = 2 << 20, 3, 60
	r := newRig(t, fabric.Options{}, senders*share)
	r.a.scramble(1)
	r.b.scramble(2)
	var all sync.WaitGroup
	start := make(chan struct{})
	for i := range senders {
		ended := make(chan Status, share>>10)
		x, _ := r.pair(RC, func(a *QPAttr) { a.MTU, a.Path.Timeout = wire.MTU4096, 0 })
		x.sent.onPush = func(c *Completion) { ended <- c.Status }
		all.Go(func() {
			<-start
			random := rand.New(rand.NewPCG(uint64(i), 0))
			// The first sender goes on alone, which is when the helper comes.
			for burst := range [senders]int{3 * bursts, bursts, bursts}[i] {
				size, op := 4<<10<<random.IntN(10), []Op{OpWrite, OpWrite, OpRead}[random.IntN(3)]
				count := min(share/size, 1+random.IntN(16))
				from, to := r.a.mem[i*share:][:count*size], r.b.mem[i*share:][:count*size]
				for at := 0; at < len(from); at += 1000 {
					from[at], to[at] = byte(burst), ^byte(burst)
				}
				for n := range count {
					x.post(r.rdma(op, i*share+n*size, size))
				}
				if !allSucceed(ended, count) {
					t.Errorf("sender %d: a %v of %d bytes failed, or never ended", i, op, size)
					return
				}
				if string(from) != string(to) {
					t.Errorf("sender %d: %d messages of %d bytes differ", i, count, size)
				}
			}
		})
	}
	close(start)
	all.Wait()
	r.Quiesce()
	r.Do(r.conserved)
}

func allSucceed(ended <-chan Status, count int) bool {
	for range count {
		select {
		case status := <-ended:
			if status != Success {
				return false
			}
		case <-time.After(time.Minute):
			return false
		}
	}
	return true
}
