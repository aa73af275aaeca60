// Package deferred runs work that the engine sets off but that may not run under the fabric's lock,
// such as a protocol's handling of completions, or a write to the kernel.
//
// Waking a goroutine for such a task costs more than crossing the whole fabric. So the task runs on the
// thread that set it off, once that has released its locks:
//
//	queue.Hold()      before the thread enters the fabric
//	queue.Schedule(t) from an engine callback, under the fabric's lock
//	queue.Release()   after the thread has left the fabric; runs t
//
// A goroutine is started only if no thread holds the Queue, or if one has run many tasks in a row.
// The Queue's own lock may be taken under any other, and is never held while a task runs.
//
// It imports nothing of ours.
package deferred
