package adapter

import "iter"

// maxNumber is the greatest number of a context, or index of a key.
const maxNumber = 1<<24 - 2

// A table numbers objects. It goes through the whole range before it uses a number again, so
// a stale number finds nothing. A number's low bits are the index of its slot, which makes a
// lookup one load. Numbers whose slot is taken are skipped.
type table[T any] struct {
	slots []slot[T]
	count int
	last  uint32
}

type slot[T any] struct {
	number uint32
	item   *T
}

func (t *table[T]) slot(number uint32) *slot[T] { return &t.slots[int(number)&(len(t.slots)-1)] }

func (t *table[T]) get(number uint32) *T {
	if len(t.slots) == 0 {
		return nil
	}
	if s := t.slot(number); s.number == number {
		return s.item
	}
	return nil
}

// add returns item's number, which is from first to last.
func (t *table[T]) add(item *T, first, last uint32) uint32 {
	if t.count++; 2*t.count > len(t.slots) {
		old := t.slots
		t.slots = make([]slot[T], max(2*len(old), 8))
		for _, s := range old {
			if s.item != nil {
				*t.slot(s.number) = s
			}
		}
	}
	for {
		if t.last++; t.last < first || t.last > last {
			t.last = first
		}
		if s := t.slot(t.last); s.item == nil {
			*s = slot[T]{t.last, item}
			return t.last
		}
	}
}

func (t *table[T]) remove(number uint32) {
	*t.slot(number) = slot[T]{}
	t.count--
}

func (t *table[T]) all() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, s := range t.slots {
			if s.item != nil && !yield(s.item) {
				return
			}
		}
	}
}
