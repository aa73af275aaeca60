//go:build linux

package rxe

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/softib/softib/internal/limitstest"

	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
)

func (p *program) newQPs(n int) (qps []uint32) {
	for range n {
		qps = append(qps, p.newQP())
	}
	return qps
}

func TestAMessageAllocatesNothing(t *testing.T) {
	for _, count := range []int{1, 2 * fewQPs} {
		p := newProgram(t)
		qps, next := p.newQPs(count), 0
		write := func() {
			qp := qps[next%count]
			next += 1 + next%3 // a pattern that is sometimes guessed, and sometimes not
			p.Buffer[0]++
			p.post(qp, adapter.OpWrite)
			if p.doorbell(qp) != nil || p.poll() == nil || p.Buffer[ut.BufferSize/2] != p.Buffer[0] {
				t.Fatal("the write did not complete")
			}
		}
		for range 4 * count {
			write()
		}
		if allocs := testing.AllocsPerRun(1, func() {
			for range 500 {
				write()
			}
		}); allocs != 0 {
			t.Errorf("with %d QPs, 500 messages made %v allocations", count, allocs)
		}
	}
}

func TestARepeatedOrderNeedsNoReading(t *testing.T) {
	p := newProgram(t)
	qps := p.newQPs(2 * fewQPs)
	for round := range 4 {
		for _, qp := range qps {
			p.post(qp, adapter.OpWrite)
			addr := uint64(0) // cannot be read
			if round < 2 {
				ut.Must(t, p.doorbell(qp))
			} else if _, err := p.Write(p.Call, addr, doorbellSize); err != nil {
				t.Fatalf("round %d read its doorbell: %v", round, err)
			}
			if wc := p.poll(); wc == nil || wc.WRID != uint64(qp) {
				t.Fatalf("QP %d completed %v", qp, wc)
			}
		}
	}
}

// A thread may be held up for long between posting and ringing, while another's
// doorbells are guessed. Once all have rung, nothing may be left.
func TestGuessingLosesNoRequest(t *testing.T) {
	p, random := newProgram(t), rand.New(rand.NewPCG(1, 2))
	qps := p.newQPs(fewQPs + 2)
	ring := func(thread int, qp uint32) {
		p.Call.Thread = thread
		ut.Must(t, p.doorbell(qp))
	}
	for round := range 200 {
		usual, other := qps[random.IntN(len(qps))], qps[random.IntN(len(qps))]
		for range random.IntN(2 * len(qps)) {
			p.post(usual, adapter.OpWrite)
			ring(1, usual)
			p.poll()
		}
		p.post(usual, adapter.OpWrite)
		p.post(other, adapter.OpWrite)
		ring(1, other)
		p.post(usual, adapter.OpWrite)
		ring(2, usual)
		completed := 0
		for p.poll() != nil {
			completed++
		}
		if completed != 3 {
			t.Fatalf("round %d completed %d of its 3 requests", round, completed)
		}
	}
}

func TestHugeQueuesAreRefusedBeforeTheyUseUpOurMappings(t *testing.T) {
	p := newProgram(t)
	huge := abi.UverbsCreateCQ{UverbsCQInit: abi.UverbsCQInit{CQE: adapter.MaxCompletions, CompChannel: -1}}
	var err error
	for err == nil {
		_, err = p.Invoke(abi.IB_USER_VERBS_CMD_CREATE_CQ, abi.Bytes(&huge), nil)
	}
	if !errors.Is(err, unix.ENOMEM) || len(p.arena.chunks) > 16 || p.arena.size != int64(limitstest.Most("Queues of one verbs context", "256 GiB")) {
		t.Errorf("%v, after %d mappings of %d bytes", err, len(p.arena.chunks), p.arena.size)
	}
	if p.LeavesNothing(); allChunks.Load() != 0 || allMapped.Load() != 0 {
		t.Errorf("%d mappings of %d bytes are still counted", allChunks.Load(), allMapped.Load())
	}
}

func FuzzCommands(f *testing.F) {
	numbers := ut.Commands()
	for i := range numbers {
		for _, word := range [][]byte{{0, 0, 0, 0}, {1, 0, 0, 0}, {2, 0, 0, 0}, {255, 255, 255, 255}} {
			f.Add(append([]byte{byte(i)}, slices.Repeat(word, 32)...))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := newProgram(t)
		qp := p.newQP()
		for command := range slices.Chunk(data, 129) {
			_, _ = p.Invoke(numbers[int(command[0])%len(numbers)], command[1:], nil)
			_ = p.doorbell(qp)
		}
		p.LeavesNothing()
	})
}

func FuzzRings(f *testing.F) {
	for opcode := range byte(17) {
		f.Add([]byte{0, 12, opcode, 0, 16, opcode, 1, 20, opcode}, uint32(opcode))
	}
	f.Fuzz(func(t *testing.T, edits []byte, index uint32) {
		p := newProgram(t)
		qp := p.newQP()
		q := p.qp(qp)
		p.post(qp, adapter.OpSend)
		for edit := range slices.Chunk(edits, 3) {
			if len(edit) == 3 {
				entries := [][]byte{q.send.entries, q.recv.entries}[edit[0]%2]
				entries[int(edit[0]/2%4)<<8|int(edit[1])] = edit[2]
			}
		}
		q.recv.head.ProducerIndex = index
		_ = p.doorbell(qp)
		q.send.head.ProducerIndex, q.SendCQ.Ring.(*completionRing).head.ConsumerIndex = index, index
		_ = p.doorbell(qp)
		p.LeavesNothing()
	})
}
