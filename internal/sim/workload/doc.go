// Package workload holds a job as a graph of operations, and runs it.
//
// Each rank computes, sends, receives and takes part in collectives. An operation waits for those
// of its own rank that it requires. A [Builder] makes a [Graph], and an [Execution] runs one on a
// [Machine]. The packages below this one read graphs from files, or generate them.
//
// A large graph is kept in temporary files. An execution reads an operation when one that it requires
// has ended, and forgets it when it ends itself. So memory follows what is in flight.
//
// A Graph may be shared by goroutines: each of its arrays has a lock. An Execution may not.
//
// Of softib, it imports the clock, collective and textfile.
package workload
