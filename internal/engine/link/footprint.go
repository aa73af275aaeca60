package link

import "github.com/softib/softib/internal/engine/prefetch"

// Note makes the engine record in f the memory that it changes, until the fabric's lock is released.
func (e *Env) Note(f *prefetch.Footprint) {
	e.Noting = f
	prefetch.Note(f, &e.Clock)
	prefetch.Note(f, &e.DMA)
	prefetch.Note(f, &e.arrivals)
	prefetch.Note(f, &e.trains)
}

// note adds what t changes as it crosses a link.
func (t *Train) note(f *prefetch.Footprint) {
	prefetch.Note(f, t)
	if l := t.lender; l != nil {
		prefetch.Note(f, &l.credits)
		prefetch.Note(f, (*[2]uint64)(l.port.Counters[XmitData:]))
		prefetch.Note(f, l.port.dataOf(t.SL))
	}
	prefetch.Note(f, (*[2]uint64)(t.to.Counters[RcvData:]))
	prefetch.Note(f, t.to.dataOf(t.SL))
}
