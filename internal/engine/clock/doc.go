// Package clock keeps the engine's time and timers. It never reads the wall clock
// and never sleeps: a driver says what time it is, and fires what is due.
//
// It imports nothing of ours.
package clock
