package link

import "github.com/softib/softib/internal/engine/prefetch"

// Note has f told of the memory that the engine changes, until the driver's lock is left.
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
	}
	prefetch.Note(f, (*[2]uint64)(t.to.Counters[RcvData:]))
}
