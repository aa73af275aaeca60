//go:build linux

package mlx5

import (
	"math/rand/v2"
	"testing"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/supervisor"
	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"
)

// An SRQ's slots come back in any order, so a copy of the ring holds slots that are posted again later.
func TestReadingAheadGivesNoStaleRequest(t *testing.T) {
	const slots, slotSize = 8, 2 * segmentSize
	random, memory, self := rand.New(rand.NewPCG(5, 6)), ut.Mapped(t, pageSize), supervisor.Self()
	counter := memory[slots*slotSize:]
	q := recvQueue{
		ring: buffer{process: self, addr: ut.AddressOf(memory)}, slots: slots, slotSize: slotSize, head: segmentSize, linked: true,
		record: recordAt(self, ut.AddressOf(counter), 0),
	}
	free := []uint16{0, 1, 2, 3, 4, 5, 6, 7}
	var posted, taken uint32
	for range 5000 {
		if len(free) > 1 && random.IntN(2) == 0 {
			wqe, next := memory[free[0]*slotSize:], 1+random.IntN(len(free)-1)
			free[1], free[next] = free[next], free[1]
			free, posted = free[1:], posted+1
			be.PutUint16(wqe[2:], free[0])
			be.PutUint32(wqe[segmentSize:], posted)
			be.PutUint32(counter, posted)
		} else if wr := new(adapter.RecvWR); q.Take(wr) {
			if free, taken = append(free, uint16(wr.ID)), taken+1; wr.SGEs[0].Len != taken {
				t.Fatalf("request %d came in place of %d", wr.SGEs[0].Len, taken)
			}
		}
	}
	if taken < 1000 {
		t.Errorf("only %d requests were taken", taken)
	}
}
