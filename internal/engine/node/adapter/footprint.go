package adapter

import "github.com/softib/softib/internal/engine/prefetch"

// note adds to f the memory that making and ending j changes.
func (j *job) note(f *prefetch.Footprint) {
	qp := j.qp
	prefetch.Note(f, j.scheduler)
	prefetch.Note(f, j.request)
	if j.request != nil {
		prefetch.Note(f, &qp.waiting)
		prefetch.Note(f, &qp.req)
	} else {
		prefetch.Note(f, &qp.resp)
	}
	prefetch.Note(f, &qp.adapter.channel)
	prefetch.Note(f, &qp.adapter.shared.spareJobs)
	prefetch.Note(f, &qp.adapter.spareRequests)
	prefetch.Note(f, j)
	prefetch.NoteStart(f, j.Segments)
	if j.train != nil {
		prefetch.Note(f, j.train)
		j.train.Buf.Note(f)
	}
	if j.wc.QP == nil {
		return
	}
	queue := qp.config.Recv
	if srq := qp.config.SRQ; srq != nil {
		queue = srq.queue
	}
	if shared, ok := queue.(interface{ Note(*prefetch.Footprint) }); ok {
		shared.Note(f)
	}
}
