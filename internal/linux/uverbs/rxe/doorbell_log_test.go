//go:build linux

package rxe

import (
	"io"
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"
)

// openLog returns a function that writes a doorbell to the log, as a program with a bypass does.
func (p *program) openLog() (ring func(qp uint32)) {
	l, fd := &p.polling.log, p.arena.fd
	ut.Must(p.T, l.open(fd))
	l.seek = func(offset int64) { _, _ = unix.Seek(fd, offset, io.SeekStart) }
	l.seek(pageOffset(0))
	doorbell := &abi.UverbsPostSend{Hdr: abi.UverbsCmdHdr{Command: abi.IB_USER_VERBS_CMD_POST_SEND}}
	return func(qp uint32) {
		doorbell.QPHandle = qp
		_, err := unix.Write(fd, abi.Bytes(doorbell))
		ut.Must(p.T, err)
	}
}

// A full send queue rings too, so any number of doorbells may come between two looks.
func TestTheLogLosesNoDoorbell(t *testing.T) {
	p, random := newProgram(t), rand.New(rand.NewPCG(3, 4))
	qps, ring := p.newQPs(fewQPs+2), p.openLog()
	for round := range 60 {
		for range random.IntN([]int{10, 2 * turnAt, 2 * pageEntries}[round%3]) {
			ring(qps[0])
		}
		qp := qps[1+random.IntN(len(qps)-1)]
		p.post(qp, adapter.OpWrite)
		if ring(qp); !p.Rung() {
			t.Fatalf("in round %d the doorbell does not show", round)
		}
		p.takeLate()
		if wc := p.poll(); wc == nil || wc.WRID != uint64(qp) || p.Rung() {
			t.Fatalf("round %d completed %v", round, wc)
		}
	}
}

func TestAPolledMessageAllocatesNothing(t *testing.T) {
	p := newProgram(t)
	qp, ring := p.newQP(), p.openLog()
	if allocs := testing.AllocsPerRun(1, func() {
		for range 3 * turnAt {
			p.post(qp, adapter.OpWrite)
			ring(qp)
			if p.takeLate(); p.poll() == nil {
				t.Fatal("the write did not complete")
			}
		}
	}); allocs != 0 {
		t.Errorf("the messages made %v allocations", allocs)
	}
}
