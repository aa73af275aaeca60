package adapter

import (
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// A job is one entry of the adapter's DMA channel: an optional copy, and a step that follows it.
// A job with no copy keeps its step in order behind earlier copies.
type job struct {
	dma.Op
	// then runs after the copy, unless the QP has been reset meanwhile.
	then  func(*QP, *job)
	qp    *QP
	epoch uint32
	// attempt is the requester's attempt when the job was made. For a receive completion, it is the
	// epoch of the QP that gets the completion.
	attempt uint32

	// train is freed when the job ends, unless the step has sent it.
	train *link.Train
	// The job has reserved cost bytes of the scheduler, and returns them when it ends.
	scheduler *scheduler
	cost      int
	request   *request
	psn       wire.PSN
	// relaxed is set for a write to a region with relaxed ordering.
	relaxed bool
	// ack, if it is due, follows then.
	ack   ack
	wc    Completion
	small [MaxScatter]byte
	// inline is a copy of the inline data that comes before a request's SGEs.
	inline dma.Bytes
	next   *job
}

func (qp *QP) newJob(then func(*QP, *job)) *job {
	a := qp.adapter
	j := a.shared.spareJobs
	if j == nil {
		j = new(job)
		j.Done = j.finish
	} else {
		a.shared.spareJobs = j.next
	}
	j.then, j.qp, j.epoch = then, qp, qp.epoch
	return j
}

// hasMemory reports whether any of the job's segments has content.
func (j *job) hasMemory() bool {
	for i := range j.Segments {
		if j.Segments[i].Space != nil {
			return true
		}
	}
	return false
}

// place has the job copy data to its segments.
func (j *job) place(data []byte) {
	if len(data) > 0 && j.hasMemory() {
		j.Kind, j.Data = dma.Place, data
	}
}

// add appends s to the job's segments, as part of the last one if it continues that.
func (j *job) add(s dma.Segment) {
	if last := len(j.Segments) - 1; last >= 0 && j.Segments[last].Space == s.Space && j.Segments[last].End() == s.Addr {
		j.Segments[last].Len += s.Len
		return
	}
	j.Segments = append(j.Segments, s)
}

// length returns the number of bytes in the job's segments.
func (j *job) length() (n int) {
	for i := range j.Segments {
		n += int(j.Segments[i].Len)
	}
	return n
}

// gather gives the job the segments that hold n bytes of r's payload from offset on, or says why it cannot.
func (j *job) gather(r *request, offset, n int) string {
	inline, pd := len(r.Data), j.qp.protection()
	if offset < inline {
		j.inline.Data = append(j.inline.Data[:0], r.Data[offset:min(offset+n, inline)]...)
		j.add(dma.Segment{Space: &j.inline, Range: dma.Range{Len: uint64(len(j.inline.Data))}})
	}
	start, end := max(offset-inline, 0), offset+n-inline
	if end <= 0 {
		return ""
	}
	problem := pd.resolve(j, r.SGEs, start, end-start, 0)
	if problem == "" {
		j.finishWord(pd, r.SGEs, end, r.length-inline)
	}
	return problem
}

// fetch gives the job's train n bytes from its segments, in count packets. The segments
// may go on to the end of the last word: see readAhead.
func (j *job) fetch(n, mtu, count int, last wire.Opcode) {
	var buf *dma.Buffer
	if j.hasMemory() {
		buf = j.qp.adapter.Env.Buffers.Get(n)
		// The payload starts as far into a word as its source does, which spares dma a second copy.
		start := j.Segments[0].OffsetInWord()
		buf.Data, j.train.Off = buf.Data[:start+j.length()], start
		j.Kind, j.Data, j.Into, j.Unfinished = dma.Fetch, buf.Data[start:], buf, !last.Has(wire.Ends)
	}
	j.train.LoadMany(buf, n, mtu, count, last)
}

// submit queues the job, or ends it at once if it has nothing to wait for.
func (j *job) submit() {
	a := j.qp.adapter
	if f := a.Env.Noting; f != nil {
		j.note(f)
	}
	if j.Kind == dma.Barrier && !a.Copying() {
		j.finish()
		return
	}
	a.submit(&j.Op)
}

func (j *job) finish() {
	if j.epoch == j.qp.epoch {
		if j.then(j.qp, j); j.ack.due {
			j.qp.noteAck(j.ack)
		}
	}
	j.discard()
}

// discard recycles a job that has ended, or that will not be submitted.
func (j *job) discard() {
	if j.train != nil {
		j.train.Free()
	}
	if j.scheduler != nil {
		j.scheduler.fetched(j.cost)
	}
	a := j.qp.adapter
	clear(j.Segments)
	j.Kind, j.Segments, j.Data, j.Into, j.Failed = dma.Barrier, j.Segments[:0], nil, nil, false
	j.qp, j.train, j.scheduler, j.request, j.wc.QP = nil, nil, nil, nil, nil
	j.ack.due, j.relaxed = false, false
	j.next, a.shared.spareJobs = a.shared.spareJobs, j
}

// send puts the job's train on the wire.
func (j *job) send() {
	t := j.train
	j.train = nil
	transmit(j.qp.port, t)
}

// AfterCopies calls f later, once each copy that the adapter has queued is done. After
// a region is deregistered or a QP destroyed, its memory is not touched past that point.
func (a *Adapter) AfterCopies(f func()) {
	a.endStall()
	a.submit(&dma.Op{Done: f})
}

// Copying reports whether the adapter has copies queued or running.
func (a *Adapter) Copying() bool { return !a.channel.Idle() || a.stall != nil }
