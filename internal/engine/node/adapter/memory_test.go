package adapter_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/dma"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

// A stampedMemory gives each slice that it copies a number. A read returns that number in every
// byte, as if the program had stored to all its words since the last read, and a write leaves it.
type stampedMemory struct {
	stamps []int
	copies int
}

func (m *stampedMemory) Read(into [][]byte, from []dma.Range) int {
	return dma.Walk(into, from, func(local []byte, _ uint64) int {
		m.copies++
		return copy(local, bytes.Repeat([]byte{byte(m.copies)}, len(local)))
	})
}

func (m *stampedMemory) Write(from [][]byte, into []dma.Range) int {
	return dma.Walk(from, into, func(local []byte, addr uint64) int {
		m.copies++
		return copy(m.stamps[addr:], slices.Repeat([]int{m.copies}, len(local)))
	})
}

// checkWords requires that each aligned word from start to end has one stamp. stamps[0] is at start.
func checkWords[T comparable](r *rig, stamps []T, start int) {
	r.Helper()
	for _, size := range []int{2, 4, 8} {
		for at := -start & (size - 1); at+size <= len(stamps); at += size {
			if word := stamps[at : at+size]; len(slices.Compact(slices.Clone(word))) > 1 {
				r.Fatalf("the word at %d is torn: %v", start+at, word)
			}
		}
	}
}

// copyWith copies between a plain buffer and two adjoining scatter entries of special memory.
func (r *rig) copyWith(op Op, special dma.Space, specialIsSource bool, start, n int) (plain []byte) {
	r.Helper()
	x, y := r.pair(RC, func(a *QPAttr) { a.MTU = wire.MTU256 })
	owner, other := r.b, r.a
	if specialIsSource == (op != OpRead) {
		owner, other = r.a, r.b
	}
	key := must(owner.pd.Register(Memory{Space: special, Len: uint64(start + n), Access: allAccess})).Key()
	list := []SGE{{Addr: uint64(start), Len: 259, LKey: key}, {Addr: uint64(start + 259), Len: uint32(n - 259), LKey: key}}
	if owner == r.a {
		y.expect(0, n)
		x.post(SendWR{Op: op, SGEs: list, RemoteAddr: base, RKey: r.b.region.Key()})
	} else {
		y.receives = recvList{{SGEs: list}}
		x.post(SendWR{Op: op, SGEs: r.a.sge(0, n), RemoteAddr: uint64(start), RKey: key})
	}
	r.drain(&x.sent, Success)
	return other.mem[:n]
}

func TestWordsStayWholeAcrossPacketsAndScatterEntries(t *testing.T) {
	for _, op := range []Op{OpWrite, OpSend, OpRead} {
		t.Run(op.String(), func(t *testing.T) {
			r := virtualRig(t)
			r.MaxTrain = 1
			r.a.scramble(1)
			r.b.scramble(2)
			for start := range 8 {
				for _, n := range []int{769, 770, 775, 1000, 1024} {
					target := &stampedMemory{stamps: make([]int, start+n)}
					r.copyWith(op, target, false, start, n)
					checkWords(r, target.stamps[start:], start)
					if last := target.stamps[start+n-1]; last != target.copies || target.stamps[start+n-9] == last {
						t.Fatalf("the end of %d bytes at %d did not come last, and by itself", n, start)
					}
					checkWords(r, r.copyWith(op, new(stampedMemory), true, start, n), start)

					slice := &dma.Bytes{Data: make([]byte, start+n)}
					r.same("placed", r.copyWith(op, slice, false, start, n), slice.Data[start:])
					slices.Reverse(slice.Data)
					r.same("fetched", r.copyWith(op, slice, true, start, n), slice.Data[start:])
				}
			}
		})
	}
}

// A process is memory whose pages a test can replace.
type process struct {
	*dma.Bytes
	watcher dma.Watcher
	old     *oldPages
}

// oldPages is the pages that a process has given up, from the address base+500 on.
type oldPages struct {
	*dma.Bytes
	change   dma.Change
	released bool
}

func (p *process) Pin(_ dma.Range, w dma.Watcher) dma.Pin {
	p.watcher = w
	return p.old
}

func (p *process) OnDemand() dma.Process { return p }
func (*process) Ended() bool             { return false }
func (o *oldPages) Release()             { o.released = true }

func (o *oldPages) Stale(r dma.Range, _ bool) (uint64, *dma.Change) {
	if r.End() <= base+500 {
		return 0, nil
	}
	return max(r.Addr, base+500), &o.change
}

func TestARegionKeepsItsPagesAndReportsAStaleUseOnce(t *testing.T) {
	r := virtualRig(t)
	old := &oldPages{Bytes: &dma.Bytes{Base: base, Data: make([]byte, 1000)}, change: dma.Change{Call: "munmap"}}
	p := &process{Bytes: r.b.space, old: old}
	region := must(r.b.pd.Register(Memory{Space: p, Addr: base, IOVA: base, Len: 1000, Access: allAccess}))
	var uses []string
	region.OnStale = func(use StaleUse) { uses = append(uses, use.Cause) }
	p.watcher.Changing()
	r.a.scramble(3)
	x, _ := r.pair(RC)
	for _, offset := range []int{0, 450, 600} {
		wr := r.rdma(OpWrite, offset, 100)
		wr.RKey = region.Key()
		x.post(wr)
		r.drain(&x.sent, Success)
		r.same("the pinned pages", old.Data[offset:offset+100], r.a.mem[offset:offset+100])
	}
	r.same("the program's new memory", r.b.mem[:1000], make([]byte, 1000))
	r.equal("stale uses", uses, []string{fmt.Sprintf(
		"a request of the peer writes to region %#x, whose memory at %#x the program has given up by munmap since it registered it", region.Key(), base+500)})
	r.ok(region.Deregister())
	r.equal("released", old.released, true)
}
