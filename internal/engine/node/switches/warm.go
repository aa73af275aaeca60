package switches

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/prefetch"
)

// WarmRoute implements link.Relay.
func (s *Switch) WarmRoute(t *link.Train) {
	if int(t.DLID) < len(s.linear) {
		prefetch.Field(&s.linear[t.DLID])
	}
}

// Onward implements link.Relay.
func (s *Switch) Onward(t *link.Train) *link.Port {
	if number := int(s.Route(t.DLID)); number < len(s.Ports) {
		return &s.SwitchPort(number).Port
	}
	return nil
}
