// Package ops changes a running fabric. The daemon, the Go package, fault scripts and the simulator all call it.
//
// One value, a description, says what the fabric should be. Every change takes the same steps (apply.go):
//
//  1. An [Operation] edits a draft of the description, and the draft is checked.
//  2. The new description is stored, if the fabric has a state folder.
//  3. The fabric follows it (follow*.go): cables, hosts, guests, managers, and then the hosts' networks.
//  4. The other parts of the fabric are sent it, and follow it too (share.go).
//
// If a step fails, the fabric goes back to the description that it had.
//
// An operation is a request type with an edit method, and its route. Each kind has a file, with the view that
// lists its results. So "softib link down" is Pull in links.go, and then followCables in follow_hardware.go.
//
// # Locks
//
// In the order in which they are taken: Fabric.editing puts the changes that start in this part in order.
// Fabric.following is held while this part follows one description, from wherever it came. The fabric's own
// lock guards what the last follow left. Reading the description takes no lock. The package starts no goroutine.
//
// It imports api, lookup, cluster and what lies below them.
package ops
