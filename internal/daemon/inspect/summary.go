package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/engine/why"
)

// Summarise is for people. It folds the events that have one root cause, and then keeps the limit
// by leaving out the oldest events about single packets before any other.
func Summarise(events []Event, limit int) []Event {
	events = fold(events)
	if limit <= 0 {
		return events
	}
	excess := len(events) - limit
	events = slices.DeleteFunc(events, func(e Event) bool {
		if excess <= 0 || !e.Kind.IsPerPacket() {
			return false
		}
		excess--
		return true
	})
	return events[max(excess, 0):]
}

// fold puts one event in place of all those that share a root cause, where the last of them was.
func fold(events []Event) []Event {
	groups := map[string][]Event{}
	for _, e := range events {
		if e.Root != "" {
			groups[e.Root] = append(groups[e.Root], e)
		}
	}
	folded, seen := []Event{}, map[string]int{}
	for _, e := range events {
		seen[e.Root]++
		switch group := groups[e.Root]; {
		case len(group) < 2:
			folded = append(folded, e)
		case seen[e.Root] == len(group):
			folded = append(folded, foldGroup(group))
		}
	}
	return folded
}

// foldGroup counts the events of each kind, and keeps the latest of each as an example.
func foldGroup(group []Event) Event {
	last := group[len(group)-1]
	root := Event{Time: last.Time, Kind: Root, Count: 1, Root: last.Root}
	var totals []string
	for _, effect := range []struct {
		kind  why.Kind
		words string
	}{{why.Drop, "packets dropped"}, {why.Retry, "retries"}, {why.Failure, "requests failed"}} {
		total, example := 0, Event{}
		for _, e := range group {
			if e.Kind == effect.kind {
				total, example = total+e.Count, e
			}
		}
		if total > 0 {
			totals, root.Examples = append(totals, fmt.Sprintf("%s: %d", effect.words, total)), append(root.Examples, example)
		}
	}
	root.Cause = fmt.Sprintf("%s (%s)", root.Root, strings.Join(totals, ", "))
	return root
}
