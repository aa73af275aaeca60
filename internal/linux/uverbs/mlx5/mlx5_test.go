//go:build linux

package mlx5

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"
)

func TestAMessageAllocatesNothing(t *testing.T) {
	eachKindOfRing(t, func(t *testing.T, p *program) {
		e, room := p.newEnd(abi.MLX5_QP_FLAG_SCATTER_CQE), p.pointer(2048, 100)
		messages := [][]byte{inline("short"), p.pointer(0, 100)}
		send := func() {
			for i := range 500 {
				p.postRecv(e, room)
				p.post(e, opSend, messages[i%2])
				p.run()
				p.expect(cqeRecv)
				p.expect(cqeSend)
			}
		}
		if allocs := testing.AllocsPerRun(1, send); allocs != 0 {
			t.Errorf("500 messages made %v allocations", allocs)
		}
	})
}

// QPs that share a page overwrite each other's doorbells, and their positions wrap.
func TestNoRequestIsLostOrRepeated(t *testing.T) {
	eachKindOfRing(t, func(t *testing.T, p *program) {
		random, ends := rand.New(rand.NewPCG(1, 2)), []*end{p.newEnd(0), p.newEnd(0), p.newEnd(0)}
		for round := range 20_000 {
			var positions [3][]uint16
			posts := 1 + random.IntN(4)
			for range posts {
				i := random.IntN(len(ends))
				positions[i] = append(positions[i], ends[i].sent)
				p.post(ends[i], opWrite, slices.Concat(p.remote(0), inline(strings.Repeat("x", 100+random.IntN(100)))))
			}
			p.run()
			for range posts {
				cqe := p.expect(cqeSend)
				mine := &positions[be.Uint32(cqe[32:])]
				if len(*mine) == 0 || be.Uint16(cqe[60:]) != (*mine)[0] {
					t.Fatalf("round %d completed position %d, want the first of %v", round, be.Uint16(cqe[60:]), *mine)
				}
				*mine = (*mine)[1:]
			}
			if cqe := p.poll(); cqe != nil {
				t.Fatalf("round %d has one CQE too many: %x", round, cqe)
			}
		}
	})
}

// A program need not use its registers in turn, as the provider does.
func TestADoorbellHiddenByALoneOneIsFoundInTime(t *testing.T) {
	eachKindOfRing(t, func(t *testing.T, p *program) {
		ends, now := []*end{p.newEnd(0), p.newEnd(0)}, time.Now()
		for range 3 {
			for _, e := range ends {
				p.doorbells = 0
				p.post(e, opWrite, slices.Concat(p.remote(0), inline("x")))
			}
			p.run()
			p.expect(cqeSend)
			now = now.Add(searchPeriod)
			p.Tick(now)
			p.run()
			p.expect(cqeSend)
		}
		if p.Tick(now.Add(searchPeriod)); p.Rung() {
			t.Error("the search goes on with no doorbell")
		}
	})
}

func TestInlineDataMayComeBeforePointers(t *testing.T) {
	p := newProgram(t, true)
	copy(p.Buffer, "and a body"+strings.Repeat(".", 1500))
	p.post(p.newEnd(0), opWrite, slices.Concat(p.remote(2048), inline("a header, "), p.pointer(0, 1510)))
	p.run()
	p.expect(cqeSend)
	if got, want := string(p.Buffer[2048:][:1521]), "a header, and a body"+strings.Repeat(".", 1500)+"\x00"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestOnlyShortMessagesComeInTheCQE(t *testing.T) {
	p := newProgram(t, true)
	e := p.newEnd(abi.MLX5_QP_FLAG_SCATTER_CQE)
	for _, size := range []int{32, 33} {
		text := strings.Repeat("s", size)
		p.postRecv(e, p.pointer(2048, 64))
		p.post(e, opSend, inline(text))
		p.run()
		cqe := p.expect(cqeRecv)
		p.expect(cqeSend)
		inCQE, placed := cqe[cqeSize-1]&scattered32 != 0 && string(cqe[:size]) == text, p.Buffer[2048] != 0
		if inCQE != (size == 32) || placed == inCQE {
			t.Errorf("%d bytes: in the CQE %v, placed %v", size, inCQE, placed)
		}
	}
	p.post(e, opRead, slices.Concat(p.remote(2048), p.pointer(0, 8)))
	p.run()
	if cqe := p.expect(cqeSend); string(cqe[:8]) != "ssssssss" || p.Buffer[0] != 0 {
		t.Errorf("a read gave the CQE %x", cqe)
	}
}

func TestACommandComesAfterWhatWasPosted(t *testing.T) {
	p := newProgram(t, true)
	p.post(p.newEnd(0), opWrite, slices.Concat(p.remote(0), inline("last words")))
	p.LeavesNothing()
	if got := string(p.Buffer[:10]); got != "last words" {
		t.Errorf("got %q", got)
	}
}

func TestABadWQEFailsItsRequest(t *testing.T) {
	for name, c := range map[string]struct {
		opcode   uint8
		segments []byte
	}{
		"no such opcode":      {0x7F, nil},
		"no remote address":   {opWrite, nil},
		"long inline data":    {opSend, inline(strings.Repeat("x", 40))[:segmentSize]},
		"a UMR with no parts": {opUMR, nil},
	} {
		p := newProgram(t, true)
		p.post(p.newEnd(0), c.opcode, c.segments)
		p.run()
		if cqe := p.expect(cqeSendError); cqe[55] != syndromes[adapter.LocalQPOperationError].code {
			t.Errorf("%s: the syndrome is %#x", name, cqe[55])
		}
	}
}

func FuzzWQE(f *testing.F) {
	for _, opcode := range []byte{opSend, opWrite, opFetchAdd, opUMR, opMaskedCompareSwap, opMaskedFetchAdd} {
		f.Add(append([]byte{3: opcode}, make([]byte, 200)...), opcode)
	}
	f.Fuzz(func(t *testing.T, wqe []byte, service uint8) {
		format := wqeFormat([]adapter.QPType{adapter.RC, adapter.UD, adapter.XRCSend}[service%3])
		if wqe = wqe[:min(len(wqe), maxWQE)&^(segmentSize-1)]; len(wqe) == 0 {
			return
		}
		var wr adapter.SendWR
		if format.decode(&wr, wqe); len(wr.Data)+len(wr.SGEs)*segmentSize > len(wqe) {
			t.Errorf("a WQE of %d bytes gave %+v", len(wqe), wr)
		}
	})
}

// Each edit is three bytes: what to change, where, and to what.
func FuzzRings(f *testing.F) {
	for target := range byte(8) {
		f.Add([]byte{target, 7, 0xFF, target, 3, 0x25}, target%2 == 0)
	}
	f.Fuzz(func(t *testing.T, edits []byte, shared bool) {
		p := newProgram(t, shared)
		e := p.newEnd(abi.MLX5_QP_FLAG_SCATTER_CQE)
		p.newEnd(0)
		targets := [][]byte{e.memory, e.memory[recvSize:], e.record[:8], p.records[:8], p.uarMemory[firstSendRegister:], p.uarMemory[armRegister:], p.cqRing}
		for edit := range slices.Chunk(edits, 3) {
			p.postRecv(e, p.pointer(0, 64))
			p.post(e, opSend, p.pointer(0, 64))
			if target := targets[int(edit[0])%len(targets)]; len(edit) == 3 {
				target[int(edit[1])%len(target)] = edit[2]
			}
			p.run()
		}
		p.LeavesNothing()
	})
}

func FuzzCommands(f *testing.F) {
	numbers := ut.Commands()
	for i := range numbers {
		f.Add(append([]byte{byte(i)}, slices.Repeat([]byte{1, 0, 0, 0}, 48)...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := newProgram(t, true)
		e := p.newEnd(0)
		for command := range slices.Chunk(data, 193) {
			core := min(len(command), 129)
			_, _ = p.Invoke(numbers[int(command[0])%len(numbers)], command[1:core], command[core:])
			p.post(e, opNop, nil)
			p.run()
		}
		if p.LeavesNothing(); sharedRings.Load() != 0 {
			t.Errorf("%d rings are still mapped", sharedRings.Load())
		}
	})
}

// UCX arms a CQ for solicited completions, then for all, and then arms another CQ through the same register.
func TestAHiddenDoorbellWidensAnArming(t *testing.T) {
	p := newProgram(t, true)
	cq, _ := p.CQ(p.cq)
	ring := cq.Ring.(*completionRing)
	p.listening = append(p.listening, ring)
	for _, request := range []uint32{solicitedOnly, 0} {
		be.PutUint32(p.records[4:], request)
		be.PutUint64(p.uarMemory[armRegister:], uint64(ring.number+1))
		p.run()
	}
	if ring.armed != armedAny {
		t.Errorf("the CQ's arming is %d", ring.armed)
	}
}

// The provider clears a QP's record only after the reset has returned, and another thread may post before that.
func TestAResetQPDoesNotGetItsOldRequestsBack(t *testing.T) {
	eachKindOfRing(t, func(t *testing.T, p *program) {
		reset, other, write := p.newEnd(0), p.newEnd(0), slices.Concat(p.remote(0), inline("x"))
		moveTo := func(state adapter.State, mask adapter.AttrMask) {
			const firstHandle = 1
			ut.Ask[struct{}](p.Program, abi.IB_USER_VERBS_CMD_MODIFY_QP, abi.UverbsModifyQP{
				QPHandle: firstHandle, AttrMask: uint32(mask | adapter.AttrState), UverbsQPFields: abi.UverbsQPFields{QPState: uint8(state), PortNum: 1},
			}, nil)
		}
		p.post(reset, opWrite, write)
		moveTo(adapter.Reset, 0)
		p.expect(cqeSend)
		p.post(other, opWrite, write)
		p.run()
		p.expect(cqeSend)
		clear(reset.record[:recordSize])
		moveTo(adapter.Init, adapter.AttrPKeyIndex|adapter.AttrPort|adapter.AttrAccess)
		moveTo(adapter.Error, 0)
		if cqe := p.poll(); cqe != nil {
			t.Errorf("the request completed again: %x", cqe)
		}
	})
}
