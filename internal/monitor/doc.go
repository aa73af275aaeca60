// Package monitor is the performance manager and the baseboard manager. It polls counters
// and sensors by MAD, keeps their history, and logs what crosses a threshold.
//
// A poll first asks each subnet's administrator for LIDs and rates, if those may have changed
// (directory.go). It then reads several nodes at a time (poll.go), and records each port's
// counters (port.go) and each node's sensors (board.go).
//
// # Threads and locks
//
// A poll runs on the goroutine that asks for it, or on a timer's (monitor.go). A goroutine that
// holds one of these may take those below it.
//
//	Monitor.turn       for a whole poll, so that no two overlap
//	Monitor.mu         guards the results. A poll holds it while it records a few answers
//	the fabric's lock  only to send requests and to copy their answers
//
// It imports fabric, sa and what they import.
package monitor
