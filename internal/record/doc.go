// Package record turns what programs do on a live fabric into a GOAL workload for the simulator.
//
// It has two sources. Adapters tell it of each request, arrival and completion (queues.go), and a
// [Sampler] tells it where each program's threads spend their time. Every millisecond it puts both in order
// of time (recorder.go), finds the compute among the samples (compute.go), and adds operations to
// each rank (graph.go, early.go). Those wait in a temporary file (spool.go) until the run has ended (write.go).
//
// The fabric's lock guards the events that have not been taken yet, the list of programs, and each [CQ].
// The samplers, the ranks and the spool belong to the recorder's one goroutine, and after Stop to its caller.
//
// It may import the engine and hostlist.
package record
