// Package fabric builds the nodes and cables of a topology, and drives them.
//
// A live fabric follows the wall clock. A virtual one moves only within Run and Wait, on one goroutine.
//
// # Locks
//
// One lock guards the whole engine. A caller takes it with Enter, calls into nodes, and gives it back
// with Leave. Copies to and from programs' memory run with the lock released, so Leave and Wait may let
// other threads in before they return. Engine callbacks run under the lock, on any of the threads
// below. So they must not block, and must not take a lock whose holder may call Enter.
//
// A long job gives the lock up at intervals (yield.go). TimeHolds measures how long it is held (lock.go).
//
// # Threads
//
// The engine has no thread of its own. On a live fabric these run it:
//
//	callers      Leave runs all that the caller has set off: packets cross the     driver.go
//	             fabric, payload is placed, and completions are written.
//	poller       One goroutine watches the doorbells that are not trapped, and     poller.go
//	             runs what they set off. While it spins, it also takes what a      pace.go
//	             Leave has left. While it spins, or yields to programs that        yield_trial.go
//	             yield too, it shares other threads' long copies.
//	workers      During long transfers, threads on other cores share the copies.   worker.go
//	             Each ends after 200 ms without work.
//	background   If the poller is not spinning, a goroutine finishes what          driver.go
//	             exceeds the budget of a Leave. It ends when nothing is left.
//	alarm        A Go timer enters the fabric when an engine timer is due.         time.go
//
// Goroutines block in Wait (task.go). Threads that carry on the engine's work outside the lock, such as
// those that send packets to another part, slow their senders down through back_pressure.go.
//
// It imports cores, node and the packages below it.
package fabric
