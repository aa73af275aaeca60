package madport

import (
	"math/bits"
	"slices"
)

// A callTable finds calls by transaction id. Responses to different peers can share one.
// It is a chained hash table, because a map took a quarter of the time of each SMP.
type callTable struct {
	chains []*Call // a power of two of them
	count  int
}

func (t *callTable) head(tid uint64) **Call {
	const goldenRatio = 0x9E3779B97F4A7C15 // spreads consecutive ids evenly
	i, _ := bits.Mul64(tid*goldenRatio, uint64(len(t.chains)))
	return &t.chains[i]
}

// chain returns the first of a list that holds all the calls with an id, and perhaps others.
func (t *callTable) chain(tid uint64) *Call {
	if t.count == 0 {
		return nil
	}
	return *t.head(tid)
}

func (t *callTable) add(c *Call) {
	if 2*t.count >= len(t.chains) {
		calls := t.all()
		*t = callTable{chains: make([]*Call, max(2*len(t.chains), 2))}
		for _, old := range slices.Backward(calls) {
			t.add(old)
		}
	}
	head := t.head(c.tid)
	c.next, *head = *head, c
	t.count++
}

func (t *callTable) remove(c *Call) {
	at := t.head(c.tid)
	for *at != c {
		at = &(*at).next
	}
	*at, c.next = c.next, nil
	t.count--
}

func (t *callTable) all() (calls []*Call) {
	for _, c := range t.chains {
		for ; c != nil; c = c.next {
			calls = append(calls, c)
		}
	}
	return calls
}
