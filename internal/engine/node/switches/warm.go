package switches

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/engine/wire"
)

// WarmReceive implements link.Warmer.
func (s *Switch) WarmReceive(step int, in *link.Port, t *link.Train, b *prefetch.Batch) *link.Port {
	if step == 0 {
		if int(t.DLID) < len(s.linear) {
			prefetch.Field(b, &s.linear[t.DLID])
		}
		if p := s.Ports[in.Number]; p != nil {
			prefetch.Field(b, &p.EnforceInbound)
		}
	} else if out := s.Port(int(s.Route(t.DLID))); out != nil {
		out.Warm(b)
		return &out.Port
	}
	return nil
}

// WarmSent implements link.Warmer. A switch has nothing more to send.
func (*Switch) WarmSent(int, *link.Port, wire.VL, *prefetch.Batch) {}
