// Package prefetch brings memory into a core's cache before it is needed. Nothing in it can change a result.
//
// A Footprint serves live doorbells, where two cores take turns at the same cache lines. The functions of ahead.go serve
// large simulations, whose ports fit in no cache.
//
// It imports nothing of softib.
package prefetch
