package snapshot

import (
	"fmt"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/transport"
)

const (
	// The wait for an answer, and the further tries, are those of the stock tools.
	timeout = clock.Second
	retries = 2
	// mostSilences is how many requests of one class a node may leave unanswered before it is sent no more.
	mostSilences = 2
)

// A request is one Get or GetTable.
type request struct {
	// what names the request in a problem. Without it, a failure is no problem.
	what string
	// to is the port that is asked about.
	to *port
	// prepare fills in the MAD and returns its destination, or nil if the request is no longer needed.
	prepare func(m mad.MAD) *transport.Address
	// done is given a response whose status is OK. It must not keep it.
	done func(response mad.MAD)
	// failed, if set, is called after any other response, or none.
	failed func()
	// beyond says that the request goes through the cable of to, so a failure is not its node's.
	beyond bool
}

// A queue sends requests in order, with at most a window of them under way. Callbacks may add more.
type queue struct {
	port    transport.Port
	waiting []request
	idle    []*slot
	window  int
	// drained is called when no request is waiting or under way.
	drained func()

	sent     int
	silences map[silence]int
	problems []problem
}

type silence struct {
	node  *node
	class mad.Class
}

// A problem counts the failures of one kind of request.
type problem struct {
	what, first string
	count       int
}

// A slot carries one request at a time.
type slot struct {
	call    transport.Call
	packet  [mad.Size]byte
	request request
}

func newQueue(port transport.Port, window int) *queue {
	q := &queue{port: port, window: window, silences: map[silence]int{}}
	for range window {
		s := new(slot)
		s.call = port.NewCall(func(response mad.MAD) {
			q.finish(s, response)
			q.pump()
		})
		q.idle = append(q.idle, s)
	}
	return q
}

func (q *queue) add(r request) { q.waiting = append(q.waiting, r) }

// run sends what has been added, and then calls done.
func (q *queue) run(done func()) {
	q.drained = done
	q.pump()
}

func (q *queue) pump() {
	for len(q.idle) > 0 && len(q.waiting) > 0 {
		s := q.idle[len(q.idle)-1]
		s.request, q.waiting = q.waiting[0], q.waiting[1:]
		m := mad.MAD(s.packet[:])
		to := s.request.prepare(m)
		if to == nil {
			continue
		}
		q.idle = q.idle[:len(q.idle)-1]
		if q.silences[silence{s.request.to.node, m.Class()}] >= mostSilences || s.call.Start(to, m, timeout, retries) != nil {
			q.finish(s, nil)
		} else {
			q.sent++
		}
	}
	if done := q.drained; len(q.idle) == q.window && done != nil {
		q.drained = nil
		done()
	}
}

func (q *queue) finish(s *slot, response mad.MAD) {
	r := s.request
	q.idle = append(q.idle, s)
	if response != nil && response.Status() == mad.StatusOK {
		r.done(response)
		return
	}
	cause := "no answer"
	if response != nil {
		cause = response.Status().String()
	} else if !r.beyond {
		q.silences[silence{r.to.node, mad.MAD(s.packet[:]).Class()}]++
	}
	if r.what != "" {
		q.note(r.what, fmt.Sprintf("%v (%s)", r.to, cause))
	}
	if r.failed != nil {
		r.failed()
	}
}

// note records that something could not be read at a place.
func (q *queue) note(what, place string) {
	for i := range q.problems {
		if q.problems[i].what == what {
			q.problems[i].count++
			return
		}
	}
	q.problems = append(q.problems, problem{what, place, 1})
}

func (p problem) String() string {
	text := fmt.Sprintf("%s could not be read at %s", p.what, p.first)
	if p.count > 1 {
		text += fmt.Sprintf(", and %d more times", p.count-1)
	}
	return text
}
