// Package hang says what each waiting program waits for, and whether that can still come.
//
// It works on a Snapshot, which is plain data, so that the parts of a fabric can join theirs.
//
//	snapshot.go   what is known of processes, threads and queues
//	thread.go     what a thread waits for
//	queues.go     what could give a CQ a completion, or a channel an event, and what stands in the way
//	cm.go         the same for rdma_cm
//	diagnose.go   which waits can never end
//
// A wait is called a hang only on evidence. An idle server has no fault, however long it waits.
//
// The package does no I/O. It imports the engine and plural.
package hang
