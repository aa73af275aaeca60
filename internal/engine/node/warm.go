package node

import "github.com/softib/softib/internal/engine/prefetch"

// WarmAddresses prefetches what an end port puts in its packets, and checks in those that arrive. The port may be nil.
func (p *Port) WarmAddresses() {
	if p != nil {
		prefetch.Between(&p.Node, &p.pkeys)
	}
}
