package node

import "github.com/softib/softib/internal/engine/prefetch"

// Warm adds to b the rules that the port applies to each packet. The port may be nil.
func (p *Port) Warm(b *prefetch.Batch) {
	if p != nil {
		prefetch.Field(b, &p.laneMaps)
	}
}

// WarmAddresses adds to b what an end port puts in its packets, and checks in those that arrive.
func (p *Port) WarmAddresses(b *prefetch.Batch) {
	if p != nil {
		p.Warm(b)
		prefetch.Between(b, &p.Node, &p.pkeys)
	}
}
