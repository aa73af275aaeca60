package clock

// A heap orders timers. The keys sit in the slice and each node has four children,
// because a simulation spends much of its time here, waiting for memory.
type heap []entry

const arity = 4

type entry struct {
	when   Time
	serial uint64
	timer  *Timer
}

func (e *entry) before(other *entry) bool {
	return e.when < other.when || e.when == other.when && e.serial < other.serial
}

func (h *heap) set(e entry) {
	if !e.timer.IsSet() {
		*h = append(*h, e)
		e.timer.position = int64(len(*h))
	}
	h.settle(int(e.timer.position)-1, e)
}

func (h *heap) remove(t *Timer) {
	hole, end := int(t.position)-1, len(*h)-1
	last := (*h)[end]
	(*h)[end] = entry{}
	*h = (*h)[:end]
	t.position = 0
	if hole != end {
		h.settle(hole, last)
	}
}

// settle moves the hole up or down to where e belongs, and puts e there.
func (h heap) settle(hole int, e entry) {
	for hole > 0 && e.before(&h[(hole-1)/arity]) {
		parent := (hole - 1) / arity
		h.put(hole, h[parent])
		hole = parent
	}
	for {
		first := hole*arity + 1
		if first >= len(h) {
			break
		}
		least := first
		for child := first + 1; child < min(first+arity, len(h)); child++ {
			if h[child].before(&h[least]) {
				least = child
			}
		}
		if !h[least].before(&e) {
			break
		}
		h.put(hole, h[least])
		hole = least
	}
	h.put(hole, e)
}

func (h heap) put(i int, e entry) {
	h[i] = e
	e.timer.position = int64(i) + 1
}
