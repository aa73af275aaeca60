//go:build linux

package uverbs

import (
	"iter"
	"slices"
)

// A table gives the objects of one kind the handles that the program knows them
// by. Handles start at 1, and the one that has been free longest is used next.
type table[T any] struct {
	kind  string
	slots []*T
	free  []uint32
}

func (t *table[T]) add(object *T) uint32 {
	if len(t.free) == 0 {
		t.slots = append(t.slots, object)
		return uint32(len(t.slots))
	}
	handle := t.free[0]
	t.free = t.free[1:]
	t.slots[handle-1] = object
	return handle
}

// at returns nil for a handle that is not in use.
func (t *table[T]) at(handle uint32) *T {
	if uint64(handle-1) >= uint64(len(t.slots)) {
		return nil
	}
	return t.slots[handle-1]
}

// find is at, with the refusal for a bad handle.
func (t *table[T]) find(handle uint32) (*T, error) {
	if object := t.at(handle); object != nil {
		return object, nil
	}
	return nil, Invalid("there is no %s with handle %d: it was destroyed, or belongs to another context", t.kind, handle)
}

// destroy calls end with an object, and frees its handle if that succeeds.
func (t *table[T]) destroy(handle uint32, end func(*T) error) (*T, error) {
	object, err := t.find(handle)
	if err != nil {
		return nil, err
	}
	if err := end(object); err != nil {
		return nil, err
	}
	t.slots[handle-1] = nil
	t.free = append(t.free, handle)
	return object, nil
}

// replace gives a handle that is in use to another object.
func (t *table[T]) replace(handle uint32, object *T) { t.slots[handle-1] = object }

func (t *table[T]) all() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, object := range t.slots {
			if object != nil && !yield(object) {
				return
			}
		}
	}
}

func (t *table[T]) count() int { return len(t.slots) - len(t.free) }

// drain empties the table, and returns what it held.
func (t *table[T]) drain() iter.Seq[*T] {
	objects := slices.DeleteFunc(t.slots, func(object *T) bool { return object == nil })
	t.slots, t.free = nil, nil
	return slices.Values(objects)
}
