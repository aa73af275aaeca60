package monitor

import (
	"context"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// window is the number of nodes that are asked at once.
const window = 16

// A poll asks each target for the counters of its ports, and then for its baseboard.
type poll struct {
	*Monitor
	// queue has the targets that are still to be asked. ready has the inquiries whose next request is made but not sent.
	queue []Target
	ready []*inquiry
	// listed is how many of the results' Ports belong to targets that have left the queue.
	listed int
	// ended has those whose call is over. It and the signal belong to the fabric's lock.
	ended   []*inquiry
	someEnd fabric.Signal
}

// An inquiry asks one target after another, one request at a time.
type inquiry struct {
	target Target
	// ports and board are where the target's answers go. step counts its requests.
	ports []*Port
	board *Board
	step  int

	call madport.Call
	// answer is empty if none came. at is when the call ended.
	answer mad.MAD
	at     clock.Time
}

func (m *Monitor) poll(ctx context.Context) error {
	p := &poll{Monitor: m, queue: m.Targets()}
	if err := m.updateDirectories(ctx, p.queue); err != nil {
		return err
	}
	for i := range p.queue {
		m.address(&p.queue[i])
	}
	inquiries, now := make([]inquiry, window), m.Fabric.ReadClock()
	m.With(func(r *Results) {
		m.span, m.readAt = time.Since(m.readAt), time.Now()
		r.follow(p.queue)
		for i := range inquiries {
			q := &inquiries[i]
			q.call.MAD, q.at = make(mad.MAD, mad.Size), now
			q.call.Done = func(_ *madport.Call, answer *madport.Message) { p.onEnd(q, answer) }
			p.nextTarget(q)
		}
	})
	var ended []*inquiry
	for busy := len(p.ready); busy > 0; busy += len(p.ready) - len(ended) {
		var err error
		if ended, err = p.exchange(ctx, ended[:0]); err != nil {
			p.cancel(inquiries)
			return err
		}
		m.With(func(*Results) {
			for _, q := range ended {
				p.take(q)
			}
		})
	}
	return nil
}

// exchange sends the requests that are ready, waits until some calls are over, and appends those to ended.
func (p *poll) exchange(ctx context.Context, ended []*inquiry) (_ []*inquiry, err error) {
	p.Fabric.Enter()
	defer p.Fabric.Leave()
	for _, q := range p.ready {
		q.call.To = q.target.From.Manager()
		q.call.To.LID = q.target.LID
		if p.agent(q.target.From).Start(&q.call) != nil {
			p.onEnd(q, nil)
		}
	}
	for len(p.ended) == 0 && err == nil {
		err = p.Fabric.Wait(ctx, &p.someEnd, clock.Never)
	}
	ended, p.ready, p.ended = append(ended, p.ended...), p.ready[:0], p.ended[:0]
	return ended, err
}

// onEnd is called with the fabric's lock.
func (p *poll) onEnd(q *inquiry, answer *madport.Message) {
	if q.answer, q.at = q.answer[:0], p.Fabric.Clock.Now(); answer != nil {
		q.answer = append(q.answer, answer.MAD...)
	}
	p.ended = append(p.ended, q)
	p.someEnd.Wake()
}

func (p *poll) cancel(inquiries []inquiry) {
	p.Fabric.Enter()
	defer p.Fabric.Leave()
	for i := range inquiries {
		if q := &inquiries[i]; q.call.UnderWay() {
			p.agent(q.target.From).Cancel(&q.call)
		}
	}
}

// agent is called with the fabric's lock.
func (m *Monitor) agent(p *madport.Port) *madport.Agent {
	if m.agents[p] == nil {
		m.agents[p], _ = p.Register(madport.Registration{}) // a pure client is never refused
	}
	return m.agents[p]
}

// nextTarget and the methods below it are called with the monitor's mu.
func (p *poll) nextTarget(q *inquiry) {
	for r := &p.results; len(p.queue) > 0; {
		q.target, p.queue, q.step = p.queue[0], p.queue[1:], 0
		q.ports, q.board, p.listed = r.Ports[p.listed:][:len(q.target.Ports)], r.board(q.target.Name), p.listed+len(q.target.Ports)
		if q.target.From != nil && q.target.LID != 0 {
			p.nextRequest(q)
			return
		}
		r.markUnanswered(q.ports, q.at)
	}
}

func (p *poll) nextRequest(q *inquiry) {
	request := q.call.MAD
	switch {
	case q.step < len(q.ports):
		copy(request, getCounters)
		mad.Encode(request.Data(), &mad.Counters{Attr: mad.AttrPortCountersExtended, PortSelect: uint8(q.ports[q.step].Number)})
	case q.step == len(q.ports):
		copy(request, getSensors)
		request.SetKey(q.target.BKey)
	case q.step == len(q.ports)+1 && q.board.Model == "":
		copy(request, getInventory)
		request.SetKey(q.target.BKey)
	default:
		p.nextTarget(q)
		return
	}
	q.call.Timeout, q.call.Retries = p.Timeout, 1
	p.ready = append(p.ready, q)
}

var (
	getCounters  = mad.New(mad.ClassPerformance, mad.MethodGet, mad.AttrPortCountersExtended, 0)
	getSensors   = mad.New(mad.ClassBaseboard, mad.MethodGet, mad.AttrSensors, 0)
	getInventory = mad.New(mad.ClassBaseboard, mad.MethodGet, mad.AttrInventory, 0)
)

// take records the outcome of a call, and makes the next request.
func (p *poll) take(q *inquiry) {
	switch r := &p.results; {
	case len(q.answer) == 0:
		r.markUnanswered(q.ports[min(q.step, len(q.ports)):], q.at)
		p.nextTarget(q)
		return
	case q.answer.Status() != mad.StatusOK:
	case q.step < len(q.ports):
		counters := mad.Counters{Attr: mad.AttrPortCountersExtended}
		mad.Decode(q.answer.Data(), &counters)
		r.record(q.ports[q.step], &counters.Values, q.target.Ports[q.step].Retrainings, q.at)
	default:
		r.recordBoard(q.board, q.answer, q.at)
	}
	q.step++
	p.nextRequest(q)
}
