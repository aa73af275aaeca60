package dma

import "github.com/softib/softib/internal/engine/finding"

// A Process is a Space whose owner can unmap an address, and map other memory there.
// Like an adapter, its copies ignore the protection of the pages.
type Process interface {
	Space
	// Pin holds on to the pages that r has now. It tells w before the program changes their mapping.
	Pin(r Range, w Watcher) Pin
	// OnDemand returns the same memory as on-demand paging reaches it: copies obey the protection
	// of the pages, and a Pin follows the program's mappings, so it is never stale.
	OnDemand() Process
	// Ended reports whether the program has exited, or has been replaced by exec.
	Ended() bool
}

// A Pin is the pages of a registered region. As a Space it reaches them by the addresses that
// they had when they were pinned, whatever the program has done to those addresses since.
type Pin interface {
	Space
	// Stale returns the first address of r at which the program itself could no longer read, or
	// write, the pinned page, and the call that caused that. The Change is nil if there is none.
	Stale(r Range, write bool) (uint64, *Change)
	// Release lets go of the pages.
	Release()
}

// A Change is a system call that has taken pinned pages from their addresses, or has protected them.
type Change struct {
	// Call names it, such as "munmap".
	Call string
	// Protects is set if the pages are still at their addresses, and the call has only limited access.
	Protects bool
	// Origin says where in the program the call was made. It is nil unless the fabric is strict.
	Origin *finding.Stack
}

// A Watcher makes the copies to and from a Pin. Its methods are called with the fabric's lock,
// and the program waits meanwhile.
type Watcher interface {
	// Changing says that new copies must go through the Pin, and no longer straight to the Process.
	Changing()
	// AfterCopies calls f once the copies that are already queued are done.
	AfterCopies(f func())
}
