// Package sim predicts what traffic gets from a fabric. It builds the same switches,
// adapters and subnet manager that run real programs, on the virtual clock and with timed
// links, and stands in only for the programs:
//
//	patterns.go     who sends what to whom, and when
//	job.go          the same for a graph of operations, whose ranks placement.go puts on hosts
//	message.go      a message's way through the processor and the adapter at each end
//	connection.go   the queue pairs that carry it
//	observe.go      samples of progress, congestion trees and deadlocks
//
// A run uses one goroutine and no wall clock, so the same seed gives the same result.
package sim
