//go:build linux

package rxe

import (
	"testing"

	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

func TestOnlyOneShortMessageGoesAheadOfItsDoorbell(t *testing.T) {
	for name, c := range map[string]struct {
		// posts says which of two QPs gets each request.
		posts  []int
		length uint32
		early  int
	}{
		"none":      {},
		"short":     {[]int{1}, briefLen, 1},
		"long":      {[]int{0}, briefLen + 1, 0},
		"a list":    {[]int{0, 0}, 64, 0},
		"two rings": {[]int{0, 1}, 64, 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProgram(t)
			qps := p.newQPs(2)
			completions := func() (n int) {
				for p.poll() != nil {
					n++
				}
				return n
			}
			// The rings wrap after four requests.
			for range 9 {
				for _, i := range c.posts {
					r := &p.qp(qps[i]).send.ring
					slot := r.slot(r.head.ProducerIndex)
					p.post(qps[i], adapter.OpWrite)
					uverbs.View[abi.RxeSendWQE](slot).DMA.Length = c.length
				}
				p.Anticipate()
				early := completions()
				ut.Must(t, p.doorbell(qps[0]))
				if late := completions(); early != c.early || early+late != len(c.posts) {
					t.Fatalf("of %d requests, %d ended before the doorbell and %d after it", len(c.posts), early, late)
				}
			}
		})
	}
}
