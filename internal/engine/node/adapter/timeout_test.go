package adapter_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
)

// A slowSpace is memory on a loaded machine: each copy takes a second.
type slowSpace struct{ dma.Space }

func (s slowSpace) Read(local [][]byte, remote []dma.Range) int {
	time.Sleep(time.Second)
	return s.Space.Read(local, remote)
}

func (s slowSpace) Write(local [][]byte, remote []dma.Range) int {
	time.Sleep(time.Second)
	return s.Space.Write(local, remote)
}

func TestASlowProcessorCausesNoTimeout(t *testing.T) {
	const qps, size = 12, 100_000 // together, more than a port takes at a time
	for _, op := range []Op{OpRead, OpWrite} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, fabric.Options{}, qps*size)
			for _, h := range []*host{r.a, r.b} {
				h.region = must(h.pd.Register(Memory{Space: slowSpace{h.space}, Addr: base, IOVA: base, Len: qps * size, Access: allAccess}))
			}
			r.a.scramble(1)
			ended := make(chan Status, qps)
			r.Do(func() {
				for i := range qps {
					x, _ := r.pair(RC, func(a *QPAttr) { a.Path.Timeout, a.RetryCount = 8, 0 })
					x.sent.onPush = func(c *Completion) { ended <- c.Status }
					x.sends.list = []SendWR{r.rdma(op, i*size, size)}
					x.Doorbell()
				}
			})
			if !allSucceed(ended, qps) {
				t.Fatalf("a %v failed: %v", op, r.Why.Events())
			}
			r.Quiesce()
			r.same("the memory", r.a.mem, r.b.mem)
		})
	}
}

func TestALostPacketTimesOutWhileTheEngineIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fabric.Options{}, 1<<10)
		var stop atomic.Bool
		var channel dma.Channel
		other := &dma.Op{Kind: dma.Fetch, Data: make([]byte, 8), Segments: []dma.Segment{{Space: slowSpace{r.a.space}, Range: dma.Range{Addr: base, Len: 8}}}}
		other.Done = func() {
			if !stop.Load() {
				r.DMA.Submit(&channel, other)
			}
		}
		x, _ := r.pair(RC, func(a *QPAttr) { a.Path.Timeout = 14 })
		r.a.harm(&link.Fault{Action: link.Lose})
		ended := make(chan Status, 1)
		x.sent.onPush = func(c *Completion) { ended <- c.Status }
		go r.Do(other.Done)
		synctest.Wait()

		start := time.Now()
		x.post(r.rdma(OpWrite, 0, 100))
		r.equal("the status", <-ended, RetryExceeded)
		// The eight tries wait 1, 2, 4, 4... times 67.1 ms.
		r.equal("the time until then", time.Since(start).Round(10*time.Millisecond), 1810*time.Millisecond)
		stop.Store(true)
		time.Sleep(time.Second)
	})
}
