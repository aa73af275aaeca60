package clock

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// A slot of the wheel covers 2 to the power slotBits units of time, which is 41 ns.
	slotBits = 12
	// slotCount makes the wheel 84 µs round. Timers that are further off go in the heap.
	slotCount = 2048
	// noSlot is later than every slot.
	noSlot = math.MaxInt64
	// manyEntries is the number from which a radix sort is the quicker.
	manyEntries = 24
)

// A wheel holds most of a simulation's timers, in place of the heap. Setting one only appends it to the slot
// for its time. When the clock reaches a slot, it is sorted once, and its timers are then fired in a row.
//
// A timer in the wheel has the negative of its serial number as its position. When it is stopped or
// moved, its entry stays behind, and is skipped.
type wheel struct {
	// due[next:] is what is left of the open slot, in order.
	due  []entry
	next int
	// Slots are numbered from time 0 on. Those up to passed take no more entries. First is the earliest that has any.
	passed, first int64
	// The timers of due[:warmed] have been given to warm, if the slot is worth that.
	warmed int
	warm   WarmFunc
	timers []*Timer

	// spare has the memory of the slots that were used last, which is still in the cache.
	spare  [][]entry
	filled [slotCount / 64]uint64
	slots  [slotCount][]entry
}

// A WarmFunc prefetches the memory that some timers will need, and changes nothing that counts. They are
// about to fire, unless they are stopped or moved.
type WarmFunc func([]*Timer)

// ExpectMany readies the clock for thousands of timers that are set microseconds ahead.
// It changes nothing but speed.
func (c *Clock) ExpectMany() { c.wheel = &wheel{passed: -1, first: noSlot} }

// WarmWith has a clock that expects many timers prefetch for them.
func (c *Clock) WarmWith(warm WarmFunc) { c.wheel.warm = warm }

// add puts e in its slot, and reports whether the wheel has one for it.
func (w *wheel) add(e entry) bool {
	number := int64(e.when >> slotBits)
	if uint64(number-w.passed-1) >= slotCount {
		return false
	}
	slot := &w.slots[uint64(number)%slotCount]
	if len(*slot) == 0 {
		w.begin(number)
	}
	*slot = append(*slot, e)
	e.timer.position = -int64(e.serial)
	return true
}

// begin readies an empty slot.
func (w *wheel) begin(number int64) {
	i := uint64(number) % slotCount
	w.slots[i], w.first = w.takeSpare(), min(w.first, number)
	w.filled[i/64] |= 1 << (i % 64)
}

func (w *wheel) takeSpare() (entries []entry) {
	if last := len(w.spare) - 1; last >= 0 {
		entries, w.spare = w.spare[last], w.spare[:last]
	}
	return entries[:0]
}

// earliest returns the first entry that still counts. It opens no slot that starts after limit, and may then return nil.
func (w *wheel) earliest(limit Time) *entry {
	for {
		for ; w.next < len(w.due); w.next++ {
			if w.next >= w.warmed {
				w.warmMore()
			}
			if e := &w.due[w.next]; e.timer.position == -int64(e.serial) {
				return e
			}
		}
		if w.first > int64(limit>>slotBits) {
			return nil
		}
		w.open()
	}
}

// open makes the first slot's entries due.
func (w *wheel) open() {
	i := uint64(w.first) % slotCount
	if w.due != nil {
		w.spare = append(w.spare, w.due)
	}
	w.due, w.slots[i] = w.slots[i], nil
	w.filled[i/64] &^= 1 << (i % 64)
	w.passed, w.first, w.next, w.warmed = w.first, w.filledAfter(w.first), 0, 0
	if len(w.due) >= manyEntries {
		if w.radixSort(); w.warm == nil {
			w.warmed = len(w.due)
		}
		return
	}
	w.warmed = len(w.due)
	for i := 1; i < len(w.due); i++ {
		for j := i; j > 0 && w.due[j].when < w.due[j-1].when; j-- {
			w.due[j], w.due[j-1] = w.due[j-1], w.due[j]
		}
	}
}

// filledAfter returns the next slot that has entries, or noSlot.
func (w *wheel) filledAfter(number int64) int64 {
	for n := uint64(number + 1); n <= uint64(number+slotCount); n += 64 - n%64 {
		if rest := w.filled[n%slotCount/64] >> (n % 64); rest != 0 {
			return int64(n) + int64(bits.TrailingZeros64(rest))
		}
	}
	return noSlot
}

// radixSort orders the open slot by time. It is stable, so timers of one instant stay in the order in which they were set.
func (w *wheel) radixSort() {
	const digitBits, digits = slotBits / 2, 1 << (slotBits / 2)
	var low, high [digits]uint32
	due := w.due
	for i := range due {
		when := uint64(due[i].when)
		low[when%digits]++
		high[when>>digitBits%digits]++
	}
	var lowStart, highStart uint32
	for d := range digits {
		low[d], lowStart = lowStart, lowStart+low[d]
		high[d], highStart = highStart, highStart+high[d]
	}
	byLow := slices.Grow(w.takeSpare(), len(due))[:len(due)]
	for _, e := range due {
		place := &low[uint64(e.when)%digits]
		byLow[*place] = e
		*place++
	}
	for _, e := range byLow {
		place := &high[uint64(e.when)>>digitBits%digits]
		due[*place] = e
		*place++
	}
	w.spare = append(w.spare, byLow)
}

// warmMore hands the next timers to warm. A large simulation would otherwise spend most of its time waiting for memory.
func (w *wheel) warmMore() {
	const batch = 48
	count := len(w.due) - w.next
	if count > batch+batch/2 {
		count = batch
	}
	w.warmed, w.timers = w.next+count, w.timers[:0]
	for _, e := range w.due[w.next:w.warmed] {
		w.timers = append(w.timers, e.timer)
	}
	w.warm(w.timers)
}
