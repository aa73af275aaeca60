// Package cluster assembles a fabric with its subnet managers and its hosts. Package ops
// starts one, and decides what changes in it. The fabric's lock guards all of it. A goroutine is started
// only to route a large subnet, or to pass changes to a manager that is a program.
//
// It may import manager, fabric and what they import.
package cluster
