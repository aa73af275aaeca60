package dma

import "encoding/binary"

const (
	maxBatchOps = 512
	wordLen     = 8
)

// A Batch is a run of operations from one channel. Neighbours that go the same way in
// the same space share one vectored call.
type Batch struct {
	engine  *Engine
	channel *Channel
	ops     []*Op
	bytes   int

	// The call being gathered.
	space   Space
	writing bool
	locals  [][]byte
	ranges  []Range
	pieces  []piece
	length  int
	stage   stage

	word [wordLen]byte
}

// A piece says which operation owns the bytes of a call up to end.
type piece struct {
	op  *Op
	end int
}

// Bytes returns how much the batch copies. If that is 0, it need not be run.
func (b *Batch) Bytes() int { return b.bytes }

// MoveTo says which core will run the batch. It is called with the fabric's lock.
func (b *Batch) MoveTo(core int) {
	for _, op := range b.ops {
		if op.Into != nil && len(op.Data) >= Long {
			op.Into.moveTo(core)
			op.Data = op.Into.Data
		}
	}
}

// Run does the copies. It is called without the fabric's lock.
func (b *Batch) Run() {
	for _, op := range b.ops {
		switch op.Kind {
		case Fetch, Place, Store:
			b.gather(op)
		case CompareSwap, FetchAdd:
			b.call()
			b.atomic(op)
		case Barrier:
		}
	}
	b.call()
	b.space = nil
}

func (b *Batch) gather(op *Op) {
	data, writing := op.Data, op.Kind != Fetch
	if data == nil {
		return
	}
	for _, s := range op.Segments {
		local := data[:s.Len]
		data = data[s.Len:]
		if s.Space == nil || s.Len == 0 {
			continue
		}
		if s.Space != b.space || writing != b.writing || len(b.locals)+2 > MaxVector || len(b.ranges) == MaxVector {
			b.call()
			b.space, b.writing = s.Space, writing
		}
		ends := op.Kind == Place && len(data) == 0
		if len(b.ops) >= worthStaging && op.Kind != Store && b.stage.takes(local) {
			b.locals = b.stage.add(b.locals, local, writing, ends)
		} else {
			b.locals, b.stage.open = appendLocal(b.locals, local, ends), false
		}
		b.addRange(s.Range)
		b.pieces = append(b.pieces, piece{op, b.length})
	}
}

// appendLocal adds local to a call's slices. A copy may store its bytes in any order, so if
// local ends a Place, its last byte starts a copy of its own.
func appendLocal(locals [][]byte, local []byte, ends bool) [][]byte {
	if last := len(local) - 1; ends && last > 0 {
		return append(locals, local[:last], local[last:])
	}
	return append(locals, local)
}

// addRange joins r to the range before it where it can: the kernel's cost is per range.
func (b *Batch) addRange(r Range) {
	b.length += int(r.Len)
	if last := len(b.ranges) - 1; last >= 0 && b.ranges[last].Addr+b.ranges[last].Len == r.Addr {
		b.ranges[last].Len += r.Len
		return
	}
	b.ranges = append(b.ranges, r)
}

// call makes the gathered call. A bad address fails only the operation that has it.
func (b *Batch) call() {
	if b.length == 0 {
		return
	}
	done := b.move(b.space, b.writing, b.locals, b.ranges)
	if b.stage.finish(); done < b.length {
		b.retryFrom(done)
	}
	b.locals, b.ranges, b.pieces, b.length = b.locals[:0], b.ranges[:0], b.pieces[:0], 0
}

func (*Batch) move(space Space, writing bool, locals [][]byte, ranges []Range) int {
	if writing {
		return space.Write(locals, ranges)
	}
	return space.Read(locals, ranges)
}

// retryFrom repeats, one at a time, the operations that a short call did not complete.
func (b *Batch) retryFrom(done int) {
	var previous *Op
	for _, p := range b.pieces {
		if p.end <= done || p.op == previous {
			continue
		}
		previous = p.op
		data := p.op.Data
		for _, s := range p.op.Segments {
			if s.Space == b.space && s.Len > 0 && !p.op.Failed {
				locals := appendLocal(nil, data[:s.Len], p.op.Kind == Place)
				p.op.Failed = b.move(s.Space, b.writing, locals, []Range{s.Range}) < int(s.Len)
			}
			data = data[s.Len:]
		}
	}
}

func (b *Batch) atomic(op *Op) {
	target := op.Segments[0]
	if target.Space == nil {
		op.Original = 0
		return
	}
	b.engine.atomics.Lock()
	defer b.engine.atomics.Unlock()

	b.locals, b.ranges = append(b.locals, b.word[:]), append(b.ranges, target.Range)
	locals, ranges := b.locals, b.ranges
	b.locals, b.ranges = locals[:0], ranges[:0]
	if op.Failed = target.Space.Read(locals, ranges) < wordLen; op.Failed {
		return
	}
	op.Original = binary.NativeEndian.Uint64(b.word[:])
	value := op.SwapAdd
	if op.Kind == FetchAdd {
		value += op.Original
	} else if op.Original != op.Compare {
		return
	}
	binary.NativeEndian.PutUint64(b.word[:], value)
	op.Failed = target.Space.Write(locals, ranges) < wordLen
}
