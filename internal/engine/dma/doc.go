// Package dma moves payload between programs' memory and packet buffers.
//
// Copies are slow, so the engine only queues them, in order, on each adapter's Channel.
// The driver takes a Batch from the Engine, runs it with the fabric unlocked, and then
// finishes it with the fabric locked again, which reports each operation to its owner.
// Batch.Run is the only thing here that may be called without the fabric's lock.
//
// Of ours it imports only prefetch.
package dma
