package adapter

import "github.com/softib/softib/internal/engine/dma"

// onDemand is the memory of a region with on-demand paging. Such a region is a range of addresses:
// a request reaches whatever the program has mapped there at that moment, and fails if that is nothing.
type onDemand struct{ dma.Process }

// isProcess reports whether a space has mappings that can change.
func isProcess(s dma.Space) bool {
	_, is := s.(dma.Process)
	return is
}
