// Package fabric builds the nodes and cables of a topology, and drives them.
//
// One lock guards the whole engine. A caller takes it with Enter, calls into nodes, and
// gives it back with Leave, which first runs all that those calls set off: packets cross
// the fabric, payload is placed and completions are written, on the caller's own thread.
// Copies run with the lock released. A second thread shares the copies of a long transfer,
// and work beyond a budget passes to a background goroutine.
//
// A live fabric follows the wall clock. A virtual one moves only within Run and Wait.
//
// It imports node and the packages below it.
package fabric
