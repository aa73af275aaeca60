package node

import "github.com/softib/softib/internal/engine/prefetch"

// Warm adds to b the rules that the port applies to each packet. The port may be nil.
func (p *Port) Warm(b *prefetch.Batch) {
	if p != nil {
		prefetch.Field(b, &p.EnforceOutbound)
		prefetch.Field(b, &p.laneMaps)
	}
}
