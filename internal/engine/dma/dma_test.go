package dma

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

const base = 0x1000

// A spy is a Space that records the lengths of the slices in each write.
type spy struct {
	Bytes
	writes [][]int
}

func (s *spy) Write(from [][]byte, into []Range) int {
	var lengths []int
	for _, local := range from {
		lengths = append(lengths, len(local))
	}
	s.writes = append(s.writes, lengths)
	return s.Bytes.Write(from, into)
}

func newSpy(size int) *spy { return &spy{Bytes: Bytes{Base: base, Data: make([]byte, size)}} }

func at(space Space, offset, length int) Segment {
	return Segment{space, Range{uint64(base + offset), uint64(length)}}
}

func drain(e *Engine) {
	for b := e.Take(); b != nil; b = e.Take() {
		b.Run()
		e.Finish(b)
	}
}

// run carries out ops on one channel, and requires that they finish in order.
func run(t *testing.T, ops ...*Op) {
	t.Helper()
	var (
		e    Engine
		c    Channel
		done []*Op
	)
	for _, op := range ops {
		op.Done = func() { done = append(done, op) }
		e.Submit(&c, op)
	}
	drain(&e)
	if !slices.Equal(done, ops) || e.Busy() || !c.Idle() {
		t.Fatalf("%d of %d operations finished, or not in order", len(done), len(ops))
	}
}

func TestBatchesActLikeOneCopyAtATime(t *testing.T) {
	const size = 4096
	random := rand.New(rand.NewPCG(3, 4))
	spaces, models := []*spy{newSpy(size), newSpy(size)}, [][]byte{make([]byte, size), make([]byte, size)}
	var ops []*Op
	var want [][]byte
	for range 3000 {
		op := &Op{Kind: []Kind{Fetch, Place, Place}[random.IntN(3)], Data: []byte{}}
		for range 1 + random.IntN(4) {
			which, offset, length := random.IntN(10)/9, random.IntN(size-64), random.IntN(64)
			memory := models[which][offset : offset+length]
			for i := 0; op.Kind == Place && i < length; i++ {
				memory[i] = byte(random.Uint32())
			}
			op.Segments, op.Data = append(op.Segments, at(spaces[which], offset, length)), append(op.Data, memory...)
		}
		ops, want = append(ops, op), append(want, bytes.Clone(op.Data))
		if op.Kind == Fetch {
			clear(op.Data)
		}
	}
	run(t, ops...)
	for i, op := range ops {
		if op.Failed || !bytes.Equal(op.Data, want[i]) {
			t.Fatalf("operation %d has the wrong data, or failed", i)
		}
	}
	if !bytes.Equal(spaces[0].Data, models[0]) || !bytes.Equal(spaces[1].Data, models[1]) {
		t.Error("memory differs from the model")
	}
}

func TestNeighboursShareACall(t *testing.T) {
	s := newSpy(64)
	run(t,
		&Op{Kind: Place, Segments: []Segment{at(s, 0, 4), at(s, 8, 6)}, Data: make([]byte, 10)},
		&Op{Kind: Place, Segments: []Segment{at(s, 16, 8)}, Data: make([]byte, 8)},
	)
	if len(s.writes) != 1 || !slices.Equal(s.writes[0], []int{4, 4, 2, 8}) {
		t.Errorf("the writes are %v", s.writes)
	}
}

func TestABadAddressFailsOnlyItsOperation(t *testing.T) {
	s := newSpy(8)
	place := func(offset int, text string) *Op {
		return &Op{Kind: Place, Segments: []Segment{at(s, offset, len(text))}, Data: []byte(text)}
	}
	ops := []*Op{place(0, "abcd"), place(100, "bad"), place(4, "efgh"), place(8, "past the end")}
	run(t, ops...)
	if ops[0].Failed || !ops[1].Failed || ops[2].Failed || !ops[3].Failed || string(s.Data) != "abcdefgh" {
		t.Errorf("memory is %q; failed: %v %v %v %v", s.Data, ops[0].Failed, ops[1].Failed, ops[2].Failed, ops[3].Failed)
	}
}

func TestAtomics(t *testing.T) {
	s := newSpy(8)
	word := []Segment{at(s, 0, 8)}
	add := &Op{Kind: FetchAdd, Segments: word, SwapAdd: 5}
	miss := &Op{Kind: CompareSwap, Segments: word, Compare: 4, SwapAdd: 7}
	hit := &Op{Kind: CompareSwap, Segments: word, Compare: 5, SwapAdd: 9}
	bad := &Op{Kind: FetchAdd, Segments: []Segment{at(s, 8, 8)}}
	run(t, add, miss, hit, bad)
	if got := binary.NativeEndian.Uint64(s.Data); add.Original != 0 || miss.Original != 5 || hit.Original != 5 || got != 9 || !bad.Failed {
		t.Errorf("the originals are %d, %d and %d, and the word is %d", add.Original, miss.Original, hit.Original, got)
	}
}

func TestAChannelRunsOneBatchAtATime(t *testing.T) {
	var (
		e    Engine
		a, b Channel
	)
	barrier := func() *Op { return &Op{Done: func() {}} }
	e.Submit(&a, barrier())
	first := e.Take()
	e.Submit(&a, barrier())
	if e.Ready() {
		t.Fatal("a running channel is ready")
	}
	e.Submit(&b, barrier())
	e.Finish(first)
	if e.Take().channel != &b || e.Take().channel != &a {
		t.Error("the channels did not take turns")
	}
}

func TestBuffersReturnWithTheirLastHolder(t *testing.T) {
	var pool Pool
	b := pool.Get(1000)
	b.Hold()
	b.Release()
	if pool.Get(1000) == b {
		t.Fatal("a held buffer was handed out")
	}
	b.Release()
	if again := pool.Get(600); again != b || len(again.Data) != 600 {
		t.Error("a free buffer was not used again")
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	var (
		e    Engine
		c    Channel
		pool Pool
	)
	op := &Op{Kind: Place, Segments: []Segment{at(&Bytes{base, make([]byte, 64)}, 0, 64)}, Done: func() {}}
	allocations := testing.AllocsPerRun(100, func() {
		b := pool.Get(64)
		op.Data = b.Data
		e.Submit(&c, op)
		drain(&e)
		b.Release()
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// Each Place adjoins the one before, so the kernel sees one range, and only the slices keep the order.
func TestAPlaceEndsWithAnAlignedUnitOfItsOwn(t *testing.T) {
	s := newSpy(8192)
	var ops []*Op
	ends := map[int]bool{}
	for end, length := 0, 0; length < 100; end += length {
		length++
		ops = append(ops, &Op{Kind: Place, Segments: []Segment{at(s, end, length)}, Data: make([]byte, length)})
		ends[end+length] = true
	}
	run(t, ops...)
	offset := 0
	for _, length := range slices.Concat(s.writes...) {
		isUnit := length <= WordLen && length&(length-1) == 0 && offset%length == 0
		isWords := offset%WordLen == 0 && length%WordLen == 0
		if offset += length; !isUnit && (!isWords || ends[offset]) {
			t.Errorf("a slice of %d bytes ends at %d", length, offset)
		}
		delete(ends, offset)
	}
	if len(ends) > 0 {
		t.Errorf("these ends share a slice with the next Place: %v", ends)
	}
}

// An alignmentSpy counts the slices of a read that are aligned differently from their source.
type alignmentSpy struct {
	Bytes
	skewed int
}

func (s *alignmentSpy) Read(into [][]byte, from []Range) int {
	return Walk(into, from, func(local []byte, addr uint64) int {
		if offsetInWord(local) != int(addr%WordLen) {
			s.skewed++
		}
		return copy(local, s.from(addr))
	})
}

func TestAFetchReadsIntoMemoryAlignedAsItsSource(t *testing.T) {
	s := &alignmentSpy{Bytes: Bytes{base, []byte("the quick brown fox jumps over the lazy dog")}}
	op := &Op{Kind: Fetch, Segments: []Segment{at(s, 4, 6), at(s, 16, 15), at(s, 35, 8)}, Data: make([]byte, 29)}
	if run(t, op); s.skewed != 0 || string(op.Data) != "quick fox jumps over lazy dog" {
		t.Errorf("read %q, with %d slices out of line", op.Data, s.skewed)
	}
}

func TestTheWordsOfASliceFollowItsRealAddress(t *testing.T) {
	memory := make([]byte, 64)
	if got := (Segment{&Bytes{Data: memory[3:]}, Range{Addr: 2}}).OffsetInWord(); got != 5 {
		t.Errorf("the offset is %d", got)
	}
}

func TestABadAddressAmongFetches(t *testing.T) {
	s := newSpy(16)
	var ops []*Op
	for i := range s.Data {
		s.Data[i] = byte(i + 1)
		ops = append(ops, &Op{Kind: Fetch, Segments: []Segment{at(s, i, 1)}, Data: make([]byte, 1)})
	}
	const bad = 5
	ops[bad].Segments[0].Addr = 0
	run(t, ops...)
	for i, op := range ops {
		if op.Failed != (i == bad) || !op.Failed && op.Data[0] != s.Data[i] {
			t.Errorf("operation %d read %v; failed: %v", i, op.Data, op.Failed)
		}
	}
}

func TestEachCoreFillsItsOwnMemory(t *testing.T) {
	var (
		pool Pool
		e    Engine
		c    Channel
	)
	source := newSpy(Long)
	filledBy := map[*byte]int{}
	for round, core := range []int{0, 1, 1, 0, 2, 1, 0, 2} {
		source.Data[0] = byte(round)
		buf := pool.Get(Long)
		e.Submit(&c, &Op{Kind: Fetch, Segments: []Segment{at(source, 0, Long)}, Data: buf.Data, Into: buf, Done: func() {}})
		b := e.Take()
		b.MoveTo(core)
		b.Run()
		e.Finish(b)
		if before, used := filledBy[&buf.Data[0]]; used && before != core || !bytes.Equal(buf.Data, source.Data) {
			t.Fatalf("round %d has the wrong bytes, or core %d filled the memory of core %d", round, core, before)
		}
		filledBy[&buf.Data[0]] = core
		buf.Release()
	}
	if len(filledBy) != 3 {
		t.Errorf("three cores used %d pieces of memory", len(filledBy))
	}
}

func TestALongPlaceStaysWithItsOwner(t *testing.T) {
	var (
		e            Engine
		near, far    Channel
		first, later = uint64(1), uint64(2)
	)
	long := func(kind Kind) *Op { return &Op{Kind: kind, Data: make([]byte, Long), Done: func() {}} }
	e.Owner = first
	e.Submit(&far, long(Place))
	running := e.Take()
	e.Owner = later
	e.Submit(&near, long(Fetch))
	e.Submit(&far, long(Place))
	if !e.Waits(later) || e.Waits(first) {
		t.Fatal("the wrong owner waits")
	}
	e.Owner = first
	if e.Finish(running); e.Waits(later) || e.Prefer(first) || !e.Prefer(later) || e.Take().channel != &far {
		t.Error("the Place is not its owner's next copy")
	}
}

// A bounded Space refuses more ranges than MaxVector, as the kernel does, and counts its reads.
type bounded struct {
	Bytes
	reads int
}

func (s *bounded) Read(into [][]byte, from []Range) int {
	if s.reads++; len(from) > MaxVector {
		return 0
	}
	return s.Bytes.Read(into, from)
}

func TestListsStayWithinOneVector(t *testing.T) {
	const listLen = 16
	s := &bounded{Bytes: newSpy(1).Bytes}
	var ops []*Op
	for range 2 * MaxVector / listLen {
		ops = append(ops, &Op{Kind: Fetch, Segments: slices.Repeat([]Segment{at(s, 0, 1)}, listLen), Data: make([]byte, listLen)})
	}
	if run(t, ops...); s.reads > 3 || slices.ContainsFunc(ops, func(op *Op) bool { return op.Failed }) {
		t.Errorf("two vectors' worth of ranges took %d calls", s.reads)
	}
}

func TestAPlaceAfterABadAddressStillEndsWithItsLastWord(t *testing.T) {
	s := newSpy(24)
	bad := &Op{Kind: Place, Segments: []Segment{at(s, 100, 8)}, Data: make([]byte, 8)}
	good := &Op{Kind: Place, Segments: []Segment{at(s, 0, 24)}, Data: bytes.Repeat([]byte("12345678"), 3)}
	run(t, bad, good)
	if last := s.writes[len(s.writes)-1]; !bad.Failed || good.Failed || !bytes.Equal(s.Data, good.Data) || !slices.Equal(last, []int{16, 8}) {
		t.Errorf("the memory has %q, after the writes %v", s.Data, s.writes)
	}
}
