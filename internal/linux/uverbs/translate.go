//go:build linux

package uverbs

import (
	"iter"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/node/adapter"
)

// A provider may have commands of its own that make and change the common objects, as DEVX does.
// It translates them into verbs with what is here. All but RunAndWait need the fabric's lock.

// Issue carries out the verb that has a number, which must be one with no steps outside the lock.
// The caller has filled in the driver's part of the request.
func Issue[Response, Request any](c *Context, cmd *Command, number uint32, request Request) (Response, error) {
	clear(cmd.out[:])
	*View[Request](cmd.in[:]) = request
	err := handlers[number].run(c, cmd)
	return *View[Response](cmd.out[:]), err
}

// RunAndWait is Run that returns once the adapter's queued copies are done, so that the program may reuse memory.
func (c *Context) RunAndWait(cmd *Command, name string, f func() error) error {
	return c.execute(cmd, &handler{name: name, run: func(*Context, *Command) error { return f() }, waitsForCopies: true})
}

// CheckMemory refuses a range of the caller's memory that Linux would not pin. It needs no lock.
func (cmd *Command) CheckMemory(start, length uint64, write bool) error {
	return checkPinnable(cmd.Process, cmd.Thread, dma.Range{Addr: start, Len: length}, write)
}

// CQ returns the completion queue that has a handle.
func (c *Context) CQ(handle uint32) (*CQ, error) { return c.cqs.find(handle) }

// SRQ returns the shared receive queue that has a handle.
func (c *Context) SRQ(handle uint32) (*SRQ, error) { return c.srqs.find(handle) }

// CQs returns the context's completion queues, with their handles.
func (c *Context) CQs() iter.Seq2[uint32, *CQ] { return c.cqs.byHandle() }

// SRQs returns the context's shared receive queues, with their handles.
func (c *Context) SRQs() iter.Seq2[uint32, *SRQ] { return c.srqs.byHandle() }

func (t *table[T]) byHandle() iter.Seq2[uint32, *T] {
	return func(yield func(uint32, *T) bool) {
		for i, object := range t.slots {
			if object != nil && !yield(uint32(i+1), object) {
				return
			}
		}
	}
}

// CreateIndirectKey returns the handle and the key of a new indirect key in a protection domain.
func (c *Context) CreateIndirectKey(pdHandle uint32, in adapter.Indirect) (handle, key uint32, err error) {
	pd, err := c.pds.find(pdHandle)
	if err != nil {
		return 0, 0, err
	}
	k, err := pd.CreateIndirectKey(in)
	if err != nil {
		return 0, 0, err
	}
	return c.indirectKeys.add(k), k.Key(), nil
}

// DestroyIndirectKey ends the key that has a handle.
func (c *Context) DestroyIndirectKey(handle uint32) error {
	_, err := c.indirectKeys.destroy(handle, func(k *adapter.IndirectKey) error { k.Destroy(); return nil })
	return err
}
