package routing

import (
	"cmp"
	"slices"
)

// A turn says that packets on one channel wait for another.
type turn struct{ from, to int32 }

// A layer is the channel dependency graph of one lane, which never has a cycle. It keeps
// the channels in a topological order and repairs that order as turns are added, by the
// method of Pearce and Kelly, so that most additions need no search.
type layer struct {
	after, before [][]int32
	position      []int32
	refused       map[turn]bool // turns that close a cycle whatever else is added

	mark        []bool
	ahead, back []int32
	added       []turn
}

func newLayer(channels int) *layer {
	return &layer{
		after: make([][]int32, channels), before: make([][]int32, channels),
		position: sequence(channels), mark: make([]bool, channels), refused: make(map[turn]bool),
	}
}

// add adds all of the turns, or none if they would close a cycle.
func (l *layer) add(turns []turn) bool {
	if slices.ContainsFunc(turns, func(t turn) bool { return l.position[t.from] > l.position[t.to] && l.refused[t] }) {
		return false
	}
	l.added = l.added[:0]
	for _, t := range turns {
		if slices.Contains(l.after[t.from], t.to) {
			continue
		}
		if l.position[t.from] > l.position[t.to] && !l.reorder(t) {
			if len(l.added) == 0 {
				l.refused[t] = true
			}
			l.undo()
			return false
		}
		l.after[t.from], l.before[t.to] = append(l.after[t.from], t.to), append(l.before[t.to], t.from)
		l.added = append(l.added, t)
	}
	return true
}

func (l *layer) undo() {
	for _, t := range slices.Backward(l.added) {
		l.after[t.from] = l.after[t.from][:len(l.after[t.from])-1]
		l.before[t.to] = l.before[t.to][:len(l.before[t.to])-1]
	}
}

// reorder puts what leads to t.from before what follows t.to, unless the two overlap.
func (l *layer) reorder(t turn) bool {
	low, high := l.position[t.to], l.position[t.from]
	l.ahead = l.collect(l.ahead[:0], t.to, l.after, low, high)
	if slices.Contains(l.ahead, t.from) {
		return false
	}
	l.back = l.collect(l.back[:0], t.from, l.before, low, high)
	byPosition := func(a, b int32) int { return cmp.Compare(l.position[a], l.position[b]) }
	slices.SortFunc(l.ahead, byPosition)
	slices.SortFunc(l.back, byPosition)
	moved := slices.Concat(l.back, l.ahead)
	places := make([]int32, len(moved))
	for i, c := range moved {
		places[i] = l.position[c]
	}
	slices.Sort(places)
	for i, c := range moved {
		l.position[c] = places[i]
	}
	return true
}

// collect lists what can be reached from a channel without leaving a range of positions.
func (l *layer) collect(found []int32, start int32, edges [][]int32, low, high int32) []int32 {
	found = append(found, start)
	l.mark[start] = true
	for i := 0; i < len(found); i++ {
		for _, c := range edges[found[i]] {
			if !l.mark[c] && low <= l.position[c] && l.position[c] <= high {
				l.mark[c] = true
				found = append(found, c)
			}
		}
	}
	for _, c := range found {
		l.mark[c] = false
	}
	return found
}
