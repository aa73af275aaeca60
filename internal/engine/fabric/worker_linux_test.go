package fabric

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/topology"
)

// slowMemory calls a function in place of each copy.
type slowMemory struct{ during func() }

func (m *slowMemory) Read([][]byte, []dma.Range) int { m.during(); return dma.MaxBuffer }
func (*slowMemory) Write([][]byte, []dma.Range) int  { return 0 }

func TestACallerLendsItsCoreToAStoppedWorkerAndDoesNotStayStuck(t *testing.T) {
	f := New(topology.Default(), Options{})
	defer f.Close()
	var finished atomic.Int32
	fetch := func(during func()) {
		f.DMA.Submit(new(dma.Channel), &dma.Op{
			Kind: dma.Fetch, Unfinished: true, Data: make([]byte, dma.MaxBuffer), Done: func() { finished.Add(1) },
			Segments: []dma.Segment{{Space: &slowMemory{during}, Range: dma.Range{Len: dma.MaxBuffer}}},
		})
	}
	stopped, goOn := make(chan struct{}), make(chan struct{})
	f.Do(func() {
		f.workers.cores = 2
		fetch(func() { <-stopped })
		fetch(func() { close(stopped); <-goOn })
	})
	eventually(t, "the worker has been moved", func() (moved bool) {
		f.Do(func() {
			moved = slices.ContainsFunc(slices.Concat(f.workers.threads[:]...), func(t *workerThread) bool { return t.moved })
		})
		return moved
	})
	close(goOn)
	eventually(t, "both copies are done", func() bool { return finished.Load() == 2 })
}
