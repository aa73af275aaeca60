package dma

const maxBatchOps = 512

// A Batch is a run of operations from one channel. Consecutive operations that copy in
// the same direction and the same space share one vectored call.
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
	bounce  bounceBuffer

	word [WordLen]byte
}

// A piece is one segment of an operation, within a call.
type piece struct {
	op     *Op
	local  []byte
	remote Range
	// offset is how far into a word remote starts.
	offset int
	// isEnd is set if the piece is the last of a Place.
	isEnd bool
}

// Bytes returns how much the batch copies. If that is 0, it need not be run.
func (b *Batch) Bytes() int { return b.bytes }

// MoveTo says which core will run the batch. It is called with the fabric's lock.
func (b *Batch) MoveTo(core int) {
	for _, op := range b.ops {
		if op.Into != nil && len(op.Data) >= Long {
			op.Into.moveTo(core)
			op.Data = op.Into.Data[len(op.Into.Data)-len(op.Data):]
		}
	}
}

// Run does the copies. It is called without the fabric's lock.
func (b *Batch) Run() {
	for _, op := range b.ops {
		switch op.Kind {
		case Fetch, Place:
			b.gather(op)
		case CompareSwap, FetchAdd, MaskedCompareSwap, MaskedFetchAdd:
			b.call()
			b.atomic(op)
		case Barrier:
		}
	}
	b.call()
	b.space = nil
}

// gather adds the segments of op to the call, and makes the call whenever it can take no more.
func (b *Batch) gather(op *Op) {
	data, writing := op.Data, op.Kind == Place
	if data == nil {
		return
	}
	for i := range op.Segments {
		s := &op.Segments[i]
		local := data[:s.Len]
		data = data[s.Len:]
		if s.Space == nil || s.Len == 0 {
			continue
		}
		if s.Space != b.space || writing != b.writing || len(b.locals)+maxAlignedSlices > MaxVector {
			b.call()
			b.space, b.writing = s.Space, writing
		}
		// A literal would be built on the stack, and copying that stalls the processor.
		b.pieces = append(b.pieces, piece{})
		p := &b.pieces[len(b.pieces)-1]
		p.op, p.local, p.remote, p.offset, p.isEnd = op, local, s.Range, s.OffsetInWord(), writing && len(data) == 0
		b.add(p)
	}
}

// add gives the call p's slices and its range. It joins ranges where it can, because the
// kernel pins the pages of each range anew.
func (b *Batch) add(p *piece) {
	local := p.local
	if !b.writing && offsetInWord(local) != p.offset {
		local = b.bounce.standIn(local, p.offset)
	}
	b.locals = appendAligned(b.locals, local, p.offset, p.isEnd)
	b.length += len(local)
	if last := len(b.ranges) - 1; last >= 0 && b.ranges[last].End() == p.remote.Addr {
		b.ranges[last].Len += p.remote.Len
		return
	}
	b.ranges = append(b.ranges, p.remote)
}

// call makes the gathered call. A bad address fails only the operation that has it.
func (b *Batch) call() {
	if want := b.length; want > 0 {
		if done := b.move(); done < want {
			b.retryFrom(done)
		}
		b.pieces = b.pieces[:0]
	}
}

// move copies the gathered slices, forgets them, and returns the number of bytes copied.
func (b *Batch) move() (done int) {
	if b.writing {
		done = b.space.Write(b.locals, b.ranges)
	} else {
		done = b.space.Read(b.locals, b.ranges)
		b.bounce.deliver()
	}
	b.locals, b.ranges, b.length = b.locals[:0], b.ranges[:0], 0
	return done
}

// retryFrom repeats, one at a time, the pieces that a short call did not complete.
func (b *Batch) retryFrom(done int) {
	for i := range b.pieces {
		p := &b.pieces[i]
		if done -= len(p.local); done < 0 && !p.op.Failed {
			b.add(p)
			p.op.Failed = b.move() < len(p.local)
		}
	}
}
