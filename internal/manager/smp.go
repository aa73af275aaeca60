package manager

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
	"github.com/softib/softib/internal/manager/transport"
)

// A request is one directed-route SMP.
type request struct {
	// to is the port that the request is about. If probe is set, the SMP goes on through its cable.
	// With no port, it stays at the manager's node.
	to       *subnet.Port
	probe    bool
	method   mad.Method
	attr     mad.AttrID
	modifier uint32
	data     [mad.SMPDataSize]byte
	// done, if set, is given the response's attribute, or nil after a failure.
	done func(data []byte)
}

// A batch is a set of requests, of which a window's worth are under way at a time.
// Callbacks may add more.
type batch struct {
	m      *Manager
	term   uint32
	queue  []request
	head   int
	flying int
	// feed adds requests when the queue is empty, so that millions are never queued at
	// once. It reports whether to call it again.
	feed func() bool
	// fed counts the calls of feed during the present call of pump.
	fed  int
	done func()
	// rest is set while the batch pauses, after maxFed calls of feed, so that the port's other callbacks can run.
	rest clock.Timer

	// failures counts the requests that failed, and cause describes the first.
	failures int
	cause    string
	// optional says that a failure is no problem of the sweep's.
	optional bool
	// silent has the attributes that each node has failed to answer. Asking again would
	// cost another timeout each time.
	silent map[silence]bool
}

type silence struct {
	node *subnet.Node
	attr mad.AttrID
}

// A slot carries one request at a time, or a run of them that have one route.
type slot struct {
	call     transport.Call
	batch    *batch
	requests []request
	smps     mad.MAD // one for each request
}

// newBatch returns a batch that ends, with no callback, if the manager changes its role.
func (m *Manager) newBatch() *batch { return &batch{m: m, term: m.term} }

func (b *batch) get(to *subnet.Port, attr mad.AttrID, modifier uint32, done func([]byte)) {
	b.queue = append(b.queue, request{to: to, method: mad.MethodGet, attr: attr, modifier: modifier, done: done})
}

func (b *batch) set(to *subnet.Port, attr mad.AttrID, modifier uint32, value mad.Attribute, done func([]byte)) {
	mad.Encode(b.setRaw(to, attr, modifier, done), value)
}

// setRaw returns the bytes to fill in, before the next request is added.
func (b *batch) setRaw(to *subnet.Port, attr mad.AttrID, modifier uint32, done func([]byte)) []byte {
	b.queue = append(b.queue, request{to: to, method: mad.MethodSet, attr: attr, modifier: modifier, done: done})
	return b.queue[len(b.queue)-1].data[:]
}

// each has f add the requests for one item after another.
func each[T any](b *batch, items []T, f func(T)) {
	b.feed = func() bool {
		if len(items) > 0 {
			f(items[0])
			items = items[1:]
		}
		return len(items) > 0
	}
}

// run sends the requests, and calls done after the last response, or at once if there is none.
func (b *batch) run(done func()) {
	b.done = done
	b.pump()
}

// maxFed is how many items a batch looks at before it rests. Items that need no request would
// otherwise all pass in one callback, and the built-in manager's callbacks hold the fabric's lock.
const maxFed = 2048

func (b *batch) pump() {
	for b.fed = 0; b.term == b.m.term && b.flying < b.m.opts.Window && b.next() != nil; {
		b.send()
	}
	if done := b.done; b.flying == 0 && b.term == b.m.term && done != nil {
		b.done = nil
		done()
	}
}

// next returns the request at the head of the queue, or nil if there is none for now.
func (b *batch) next() *request {
	for b.head == len(b.queue) && b.feed != nil && !b.rest.IsSet() {
		if b.fed++; b.fed > maxFed {
			b.rest.Fire = b.hold()
			b.m.clock.After(&b.rest, clock.Nanosecond)
		} else if !b.feed() {
			b.feed = nil
		}
	}
	if b.head == len(b.queue) {
		return nil
	}
	return &b.queue[b.head]
}

// pop moves the next request into a slot.
func (b *batch) pop(s *slot) {
	const compactAt = 1024
	s.requests = append(s.requests, b.queue[b.head])
	b.flying++
	if b.head++; b.head == len(b.queue) || b.head >= compactAt && b.head >= len(b.queue)/2 {
		b.queue, b.head = b.queue[:copy(b.queue, b.queue[b.head:])], 0
	}
}

// directed is where a purely directed SMP is sent.
var directed = &transport.Address{LID: wire.PermissiveLID}

// send sends the next request, and with it those behind it that have the same route.
func (b *batch) send() {
	s := b.m.takeSlot()
	s.batch = b
	b.pop(s)
	first := &s.requests[0]
	if b.isSilent(first) {
		s.finish(nil)
		return
	}
	var buf [mad.MaxHops + 1]byte
	path := buf[:0]
	if first.to != nil {
		end := first.to.End()
		if path = append(path, end.Path...); first.probe {
			path = append(path, first.to.Number)
		} else if len(path) > 0 {
			b.extendRun(s, end)
		}
	}
	size := len(s.requests) * mad.Size
	s.smps = slices.Grow(s.smps[:0], size)[:size]
	for i := range s.requests {
		r, smp := &s.requests[i], s.smps[i*mad.Size:][:mad.Size]
		smp.Init(mad.ClassSMDirected, r.method, r.attr, r.modifier)
		smp.SetKey(b.m.policy.MKey.Value)
		smp.SetPath(path)
		copy(smp.Data(), r.data[:])
	}
	b.m.sent += len(s.requests)
	if s.call.Start(directed, s.smps, b.m.opts.Timeout, b.m.opts.Retries) != nil {
		s.finish(nil)
	}
}

// extendRun adds to a slot the requests at the head of the queue that are for one end port.
func (b *batch) extendRun(s *slot, end *subnet.Port) {
	port, ok := b.m.port.(transport.RunPort)
	if !ok {
		return
	}
	for room := min(port.MaxRun(), b.m.opts.Window); len(s.requests) < room; b.pop(s) {
		if r := b.next(); r == nil || r.to == nil || r.probe || r.to.End() != end || b.isSilent(r) {
			return
		}
	}
}

func (b *batch) isSilent(r *request) bool {
	return b.silent != nil && r.to != nil && !r.probe && b.silent[silence{r.to.Node, r.attr}]
}

func (m *Manager) takeSlot() *slot {
	if n := len(m.slots); n > 0 {
		s := m.slots[n-1]
		m.slots = m.slots[:n-1]
		return s
	}
	s := new(slot)
	s.call = m.port.NewCall(func(responses mad.MAD) {
		b := s.batch
		s.finish(responses)
		b.pump()
	})
	return s
}

// finish gives each outcome to whoever asked, and then gives the slot back. Responses is nil if none came.
func (s *slot) finish(responses mad.MAD) {
	b := s.batch
	for i := range s.requests {
		r, response := &s.requests[i], responses[min(i*mad.Size, len(responses)):]
		if len(response) == 0 || !response.IsResponse() {
			response = nil
		}
		var data []byte
		if response != nil && response.Status() == mad.StatusOK {
			data = response.Data()
		} else {
			b.fail(r, response)
		}
		if b.flying--; r.done != nil && b.term == b.m.term {
			r.done(data)
		}
		r.to, r.done = nil, nil
	}
	s.batch, s.requests = nil, s.requests[:0]
	b.m.slots = append(b.m.slots, s)
}

func (b *batch) fail(r *request, response mad.MAD) {
	if response == nil && r.to != nil && !r.probe {
		if b.silent == nil {
			b.silent = map[silence]bool{}
		}
		b.silent[silence{r.to.Node, r.attr}] = true
	}
	if b.failures++; b.failures == 1 {
		b.cause = r.describe(response)
	}
}
