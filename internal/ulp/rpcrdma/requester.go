package rpcrdma

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/softib/softib/internal/ulp/pool"
	"github.com/softib/softib/internal/ulp/rcconn"
)

// A landing is memory that the responder may write.
type landing struct {
	buffer *pool.Buffer
	rcconn.Exposure
}

// A reply is what a responder sent.
type reply struct {
	header
	inline []byte
}

// A requester carries a client's calls over one RDMA connection.
type requester struct {
	*rcconn.Conn
	client net.Conn
	// tokens has one for each credit that is not in use. granted counts all that exist.
	tokens  chan struct{}
	granted uint32
	// waiting maps an XID to the chan reply of its call.
	waiting sync.Map
	running sync.WaitGroup
	replied atomic.Bool

	// open has the calls whose replies the client lacks, by their place in line.
	mu    sync.Mutex
	open  map[uint64][]byte
	taken uint64
}

var errRepeated = errors.New("the client repeats a call, which needs a new connection")

func newRequester(c *rcconn.Conn, client net.Conn) *requester {
	q := &requester{Conn: c, client: client, tokens: make(chan struct{}, credits), granted: 1, open: map[uint64][]byte{}}
	q.tokens <- struct{}{}
	return q
}

// run sends first, and then more, until the connection or ctx ends. It returns the calls that have no reply.
func (q *requester) run(ctx context.Context, first [][]byte, more <-chan []byte) (unanswered [][]byte) {
	defer context.AfterFunc(ctx, q.Close)()
	q.running.Go(func() {
		for q.Err() == nil {
			q.check(q.receive())
		}
	})
	for _, message := range first {
		q.check(q.start(message))
	}
	for q.Err() == nil {
		select {
		case message := <-more:
			q.check(q.start(message))
		case <-q.Context().Done():
		}
	}
	q.running.Wait()
	for _, place := range slices.Sorted(maps.Keys(q.open)) {
		unanswered = append(unanswered, q.open[place])
	}
	return unanswered
}

func (q *requester) check(err error) {
	if err != nil {
		_ = q.Fail(err) // the channel keeps it
	}
}

func (q *requester) start(message []byte) error {
	if isReply(message) {
		return sendBackward(q.Conn, message)
	}
	q.mu.Lock()
	place := q.taken
	q.open[place], q.taken = message, place+1
	q.mu.Unlock()
	if _, err := rcconn.Await(context.Background(), q.Conn, q.tokens); err != nil {
		return err
	}
	answer := make(chan reply, 1)
	if _, again := q.waiting.LoadOrStore(be.Uint32(message), answer); again {
		return errRepeated
	}
	q.running.Go(func() {
		err := q.call(message, answer)
		if q.check(err); err == nil {
			q.replied.Store(true)
			q.mu.Lock()
			defer q.mu.Unlock()
			delete(q.open, place)
		}
	})
	return nil
}

func (q *requester) receive() error {
	b, err := q.Receive()
	if err != nil {
		return err
	}
	h, inline, err := parseHeader(b)
	if err != nil || h.proc == procDone {
		return nil //nolint:nilerr // a requester drops what it cannot read
	}
	if h.proc == procMessage && isCall(inline) {
		return writeRecord(q.client, inline)
	}
	answer, asked := q.waiting.LoadAndDelete(h.xid)
	if !asked {
		return nil
	}
	answer.(chan reply) <- reply{h, slices.Clone(inline)}
	for q.granted--; q.granted < min(max(h.credits, 1), credits); q.granted++ {
		q.tokens <- struct{}{}
	}
	return nil
}

func (q *requester) offer(size uint32) (l landing, err error) {
	l.buffer = pool.Get(int(size))
	l.Exposure, err = q.Expose(l.buffer.Bytes, true)
	return l, err
}

func (l landing) release() {
	l.Withdraw()
	l.buffer.Release()
}

// written returns what a chunk of a reply says is in l.
func (l landing) written(c chunk) []byte { return l.buffer.Bytes[:min(c.length(), uint64(l.Length))] }

func (q *requester) call(call []byte, answer <-chan reply) error {
	p, h := planFor(call), header{xid: be.Uint32(call), credits: credits}
	p.limitCallbacks(call)
	data, err1 := q.offer(p.readCount)
	defer data.release()
	long, err2 := q.offer(p.replyRoom)
	defer long.release()
	if p.readCount > 0 {
		h.writes = []chunk{{data.Segment}}
	}
	if p.replyRoom > 0 {
		h.reply = chunk{long.Segment}
	}
	inline, position, pulled := p.split(call, inlineSize-len(h.bytes()))
	source, err3 := q.Expose(pulled, false)
	defer source.Withdraw()
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	if len(pulled) > 0 {
		h.reads = []readChunk{{uint32(position), chunk{source.Segment}}}
	}
	if inline == nil {
		h.proc = procNoMessage
	}
	if err := q.Send(append(h.bytes(), inline...)); err != nil {
		return err
	}
	r, err := rcconn.Await(context.Background(), q.Conn, answer)
	switch {
	case err != nil:
		return err
	case r.proc == procError:
		return writeRecord(q.client, systemError(h.xid))
	case r.proc == procNoMessage:
		r.inline = long.written(r.reply)
	}
	if len(r.writes) == 0 || r.writes[0].length() == 0 {
		return writeRecord(q.client, r.inline)
	}
	at, length, found := p.findData(r.inline)
	placed := data.written(r.writes[0])
	if !found || length > len(placed) {
		return errors.New("a reply has no place for the data in its write chunk")
	}
	return writeRecord(q.client, r.inline[:at], placed[:length], make([]byte, padding(length)), r.inline[at:])
}

// split divides a call into what goes inline, in room bytes, and what the responder reads.
func (p *plan) split(call []byte, room int) (inline []byte, position int, pulled []byte) {
	const readEntrySize = 24
	end := p.dataAt + p.dataLength
	switch rest := call[end+padding(p.dataLength):]; {
	case len(call) <= room:
		return call, 0, nil
	case p.dataLength > 0 && p.dataAt+len(rest)+readEntrySize <= room:
		return slices.Concat(call[:p.dataAt], rest), p.dataAt, call[p.dataAt:end]
	}
	return nil, 0, call
}
