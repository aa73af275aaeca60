// Package monitor is the performance manager and the baseboard manager. It polls counters
// and sensors by MAD, keeps their history, and logs what crosses a threshold.
//
// A poll first asks each subnet's administrator for LIDs and rates, if those may have changed
// (directory.go). It then reads several nodes at a time (monitor.go), and records each port's
// counters (port.go) and each node's sensors (board.go).
//
// It starts no goroutine: every call is made, and every callback runs, with the fabric locked.
// It imports madport and what that imports.
package monitor
