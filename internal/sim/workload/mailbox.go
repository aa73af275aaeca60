package workload

import "container/list"

// An envelope is what a receive chooses its message by.
type envelope struct {
	from int32
	tag  int64
}

// takers returns the envelopes of the receives that can take a send's message.
func takers(send *Op) [4]envelope {
	return [4]envelope{{send.Rank, send.Tag}, {send.Rank, Any}, {Any, send.Tag}, {Any, Any}}
}

// A mailbox matches a rank's receives with the messages that arrive, the oldest first, as MPI does.
type mailbox struct {
	// posted has the receives that have no message yet. Unexpected has the sends that have no receive,
	// each under all envelopes that can take it, so that a receive never has to search.
	posted, unexpected queues
	count              int
}

// Each of the queues is a list of *queued, and none is empty.
type queues map[envelope]*list.List

type queued struct {
	*task
	order  int
	places []place
}

// A place is where a task is in one queue.
type place struct {
	envelope
	element *list.Element
}

// arrive returns the receive that takes a message, or else keeps the message.
func (m *mailbox) arrive(send *task) *task {
	envelopes := takers(&send.Op)
	receive := m.posted.takeOldest(envelopes[:]...)
	if receive == nil {
		m.keep(&m.unexpected, send, envelopes[:]...)
	}
	return receive
}

// post returns the send that a receive takes, or else keeps the receive.
func (m *mailbox) post(receive *task) *task {
	wanted := envelope{receive.Peer, receive.Tag}
	send := m.unexpected.takeOldest(wanted)
	if send == nil {
		m.keep(&m.posted, receive, wanted)
	}
	return send
}

func (m *mailbox) keep(q *queues, t *task, under ...envelope) {
	if *q == nil {
		*q = make(queues)
	}
	m.count++
	kept := &queued{t, m.count, make([]place, len(under))}
	for i, e := range under {
		kept.places[i] = place{e, entry(*q, e).PushBack(kept)}
	}
}

func (q queues) takeOldest(among ...envelope) *task {
	var oldest *queued
	for _, e := range among {
		if queue := q[e]; queue != nil {
			if front := queue.Front().Value.(*queued); oldest == nil || front.order < oldest.order {
				oldest = front
			}
		}
	}
	if oldest == nil {
		return nil
	}
	for _, p := range oldest.places {
		queue := q[p.envelope]
		if queue.Remove(p.element); queue.Len() == 0 {
			delete(q, p.envelope)
		}
	}
	return oldest.task
}

// all visits each task, once for each queue that it is in.
func (q queues) all(yield func(*task) bool) {
	for _, queue := range q {
		for e := queue.Front(); e != nil; e = e.Next() {
			if !yield(e.Value.(*queued).task) {
				return
			}
		}
	}
}
