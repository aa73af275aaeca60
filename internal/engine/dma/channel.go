package dma

import "sync"

// Long is the size above which a copy takes longer than handing it to another core does.
const Long = 32 << 10

// A Kind says what an Op does.
type Kind uint8

// The kinds of operation. None tears an aligned word of 2, 4 or 8 bytes that lies within one segment.
const (
	// Barrier copies nothing. It is done when everything before it is.
	Barrier Kind = iota
	// Fetch gathers Segments into Data.
	Fetch
	// Place scatters Data into Segments. Its end becomes visible after the rest of it,
	// and before any of the next Place.
	Place
	// The atomic operations work on the word of 4 or 8 bytes in Segments[0], in host byte order.
	CompareSwap
	FetchAdd
	MaskedCompareSwap
	MaskedFetchAdd
)

// An Op is one access to memory. It belongs to the channel from Submit until Done is called.
type Op struct {
	Kind     Kind
	Segments []Segment
	// Data is as long as the segments together. If it is nil, nothing is copied.
	Data []byte
	// Into, if set, is the buffer that a Fetch fills: Data is the end of Into.Data. The engine
	// may give both other memory before the copy.
	Into *Buffer
	// Unfinished is set on a Fetch whose message has more to fetch.
	Unfinished bool
	// Compare and SwapAdd are an atomic operation's operands, and Original is its result.
	Compare, SwapAdd, Original uint64
	Masks                      Masks

	// Failed is set if the memory could not be reached.
	Failed bool
	// Done is called with the fabric locked, and never from within Submit.
	Done func()

	next *Op
}

func (op *Op) isLongPlace() bool { return op.Kind == Place && len(op.Data) >= Long }

// A Channel carries out one adapter's operations in order. The zero Channel is ready.
type Channel struct {
	head, tail *Op
	active     bool // on the engine's ready list, or with a batch running
	running    bool
	owner      uint64
	next       *Channel
}

// Idle reports whether nothing is queued or running on c.
func (c *Channel) Idle() bool { return !c.active }

// An Engine is the queue of channels with work to do. The zero Engine is ready.
type Engine struct {
	// Owner identifies the thread that now holds the fabric's lock. A channel that becomes ready
	// belongs to that thread, so that each thread can run the copies that it caused: see Prefer.
	Owner uint64

	head, tail *Channel
	running    int
	// waiter is the last owner that queued a long Place on a channel that was running a batch.
	// awaited is that channel, and passes to the waiter when the batch is done.
	waiter  uint64
	awaited *Channel
	// fetching and placing are the bytes that are queued or being copied.
	fetching, placing int
	// fetcher is the channel of the latest Fetch, and streak the bytes of its consecutive fetches.
	fetcher *Channel
	streak  int
	// unfinished is set if the message of the latest Fetch has more to fetch.
	unfinished bool
	spare      []*Batch
	// atomics makes atomic operations exclusive across adapters.
	atomics sync.Mutex
}

// Submit queues op on c.
func (e *Engine) Submit(c *Channel, op *Op) {
	op.Failed, op.next = false, nil
	e.count(op, len(op.Data))
	if op.Kind == Fetch {
		if c != e.fetcher {
			e.fetcher, e.streak = c, 0
		}
		e.streak, e.unfinished = e.streak+len(op.Data), op.Unfinished
	}
	if c.head == nil {
		c.head = op
	} else {
		c.tail.next = op
	}
	c.tail = op
	switch {
	case !c.active:
		e.enqueue(c)
	case c.running && op.isLongPlace():
		e.waiter, e.awaited = e.Owner, c
	}
}

// Waits reports whether an owner has a long Place that is queued behind a running batch. The owner
// should wait and run it, because its core has just fetched the payload and has that in its cache.
func (e *Engine) Waits(owner uint64) bool { return e.awaited != nil && e.waiter == owner }

func (e *Engine) count(op *Op, bytes int) {
	if op.Kind == Fetch {
		e.fetching += bytes
	} else {
		e.placing += bytes
	}
}

// Load returns how many bytes are yet to be fetched, and to be placed.
func (e *Engine) Load() (fetching, placing int) { return e.fetching, e.placing }

// Streaming reports whether one adapter is sending more than one buffer in a row, so that
// a second thread could fetch while the first places. It is false once two batches are running.
func (e *Engine) Streaming() bool {
	return (e.streak >= 2*MaxBuffer || e.unfinished && e.streak >= Long) && e.running <= 1
}

// Streak returns how many bytes one adapter has fetched since any other did.
func (e *Engine) Streak() int { return e.streak }

func (e *Engine) enqueue(c *Channel) {
	c.active, c.owner, c.next = true, e.Owner, nil
	if e.head == nil {
		e.head = c
	} else {
		e.tail.next = c
	}
	e.tail = c
}

// Ready reports whether Take would return a batch.
func (e *Engine) Ready() bool { return e.head != nil }

// ReadyAndLong reports whether Take would return a batch that starts with a long copy.
func (e *Engine) ReadyAndLong() bool { return e.head != nil && len(e.head.head.Data) >= Long }

// Prefer moves one of an owner's ready channels to the front, and reports whether it has any.
// It chooses a channel that starts with a long Place, whose payload is still in the cache, over the others.
func (e *Engine) Prefer(owner uint64) bool {
	var before, c *Channel
	for previous, next := before, e.head; next != nil; previous, next = next, next.next {
		if next.owner != owner {
			continue
		}
		if places := next.head.isLongPlace(); places || c == nil {
			if before, c = previous, next; places || e.placing < Long {
				break
			}
		}
	}
	if c != nil && before != nil {
		if before.next = c.next; c == e.tail {
			e.tail = before
		}
		c.next, e.head = e.head, c
	}
	return c != nil
}

// Running reports whether a batch has been taken and not finished.
func (e *Engine) Running() bool { return e.running > 0 }

// Busy reports whether any operation is queued or running.
func (e *Engine) Busy() bool { return e.head != nil || e.running > 0 }

// Take returns the first operations of the first ready channel, or nil.
func (e *Engine) Take() *Batch {
	c := e.head
	if c == nil {
		return nil
	}
	e.head, c.running = c.next, true
	e.running++

	var b *Batch
	if last := len(e.spare) - 1; last >= 0 {
		b, e.spare = e.spare[last], e.spare[:last]
	} else {
		b = &Batch{engine: e}
	}
	b.channel, b.bytes = c, 0
	for c.head != nil && len(b.ops) < maxBatchOps && (b.bytes < MaxBuffer || c.head.Kind == Barrier) {
		b.ops = append(b.ops, c.head)
		b.bytes += c.head.cost()
		c.head = c.head.next
	}
	return b
}

// cost returns the number of bytes that op copies.
func (op *Op) cost() int {
	if op.Kind.isAtomic() {
		return WordLen
	}
	return len(op.Data)
}

// Finish calls Done for each operation of a batch that has run, and lets its channel run the next.
func (e *Engine) Finish(b *Batch) {
	for _, op := range b.ops {
		e.count(op, -len(op.Data))
		op.Done()
	}
	c := b.channel
	if c.active, c.running = false, false; c.head != nil {
		e.enqueue(c)
	}
	if c == e.awaited {
		c.owner, e.awaited = e.waiter, nil
	}
	e.running--
	clear(b.ops)
	b.ops = b.ops[:0]
	e.spare = append(e.spare, b)
}
