// Package scripts carries out the timed faults of a simulator's scenario on the running fabric. A script
// runs on the goroutine of its request. The package imports service, ops, sim/scenario and what lies below them.
package scripts
