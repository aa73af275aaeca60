package switches

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/prefetch"
)

// WarmRoute implements link.Relay.
func (s *Switch) WarmRoute(in *link.Port, t *link.Train, b *prefetch.Batch) {
	if int(t.DLID) < len(s.linear) {
		prefetch.Field(b, &s.linear[t.DLID])
	}
	s.SwitchPort(in.Number).Warm(b)
}

// Onward implements link.Relay.
func (s *Switch) Onward(t *link.Train, b *prefetch.Batch) *link.Port {
	if number := int(s.Route(t.DLID)); number < len(s.Ports) {
		out := s.SwitchPort(number)
		out.Warm(b)
		return &out.Port
	}
	return nil
}
