package adapter

import "github.com/softib/softib/internal/engine/dma"

// onDemand is the memory of a region with on-demand paging. Such a region is a range of addresses:
// a request reaches whatever the program has mapped there at that moment, and fails if that is nothing.
type onDemand struct{ dma.Process }

// Watch implements dma.Process. The region loses nothing to an unmapping, but the program
// still waits for the copies that were meant for the old pages.
func (m onDemand) Watch(r dma.Range, w dma.Watcher) (stop func()) {
	return m.Process.Watch(r, onDemandWatcher{w})
}

type onDemandWatcher struct{ dma.Watcher }

// Unmapping implements dma.Watcher.
func (onDemandWatcher) Unmapping(dma.Range, string) {}

// isProcess reports whether a space has mappings that can change.
func isProcess(s dma.Space) bool {
	_, is := s.(dma.Process)
	return is
}
