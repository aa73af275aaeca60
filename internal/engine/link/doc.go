// Package link is the physical and link layers: ports, cables, virtual lanes, credits,
// arbitration, counters, taps and faults. It also holds the Env that all nodes share.
//
// A "lane" here is a virtual lane, unless it is called physical. A link's physical lanes are its width.
//
// A node gives a Train to Port.Send. The port sends it when its lane has credits and
// the arbiter chooses it, and the far port's Owner gets it from a later Env.Step, never
// from within Send. The train keeps its space in the far port's buffer until that node
// sends it on or frees it; only then do the credits return.
//
// Ports send in one of two ways: at once (send.go), or taking the time that hardware would (timed.go).
// timed_train.go lets a simulation take many packets in one step, where nothing is in their way.
// transit.go and timeout.go keep the processor's own delays from counting as timeouts.
//
// Nothing here is safe for concurrent use. It imports wire, clock, dma, prefetch, why and ib.
package link
