// Package dma moves payload between programs' memory and packet buffers.
//
// Copies are slow, so the engine only queues them, in order, on each adapter's Channel.
// The driver takes a Batch from the Engine, runs it with the fabric unlocked, and then
// finishes it with the fabric locked again, which reports each operation to its owner.
//
//	Engine.Submit  queues an Op on a channel               with the fabric's lock
//	Engine.Take    makes a Batch of one channel's Ops      with the lock
//	Batch.Run      copies, in a few vectored calls         without it, on any thread
//	Engine.Finish  calls each Op's Done                    with the lock
//
// A channel runs one batch at a time, and batches of different channels run at once. The only
// lock of this package is Engine.atomics, which Batch.Run holds for each atomic operation.
//
// Of ours it imports only prefetch and finding.
package dma
