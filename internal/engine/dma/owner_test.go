package dma

import (
	"slices"
	"testing"
)

func TestAnOwnerTakesItsOwnChannelsFirst(t *testing.T) {
	var e Engine
	var channels [4]Channel
	var order []int
	submit := func(i int, owner uint64) {
		e.Owner = owner
		e.Submit(&channels[i], &Op{Done: func() { order = append(order, i) }})
	}
	submit(0, 1)
	submit(1, 1)
	submit(2, 2)
	if e.Prefer(3) || !e.Prefer(2) {
		t.Fatal("only owners 1 and 2 have channels")
	}
	submit(3, 1)
	for e.Ready() {
		e.Finish(e.Take())
	}
	if !slices.Equal(order, []int{2, 0, 1, 3}) {
		t.Errorf("the channels ran in the order %v", order)
	}
}

func TestOneBufferAloneIsNoStream(t *testing.T) {
	var e Engine
	var first, second Channel
	for i, step := range []struct {
		channel          *Channel
		unfinished, want bool
	}{{&first, false, false}, {&first, false, true}, {&second, true, true}, {&first, false, false}} {
		e.Submit(step.channel, &Op{Kind: Fetch, Data: make([]byte, MaxBuffer), Unfinished: step.unfinished})
		if e.Streaming() != step.want {
			t.Errorf("after fetch %d, Streaming is %t", i, !step.want)
		}
	}
}
