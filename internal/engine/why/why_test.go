package why

import (
	"strconv"
	"testing"
)

func TestRepeatsAreCounted(t *testing.T) {
	var log Log
	log.Add(Event{Cause: "a", Time: 1})
	log.Add(Event{Cause: "a", Place: Place{Port: 2}})
	log.Add(Event{Cause: "a", Time: 3, Count: 5})
	if got := log.Events(); len(got) != 2 || got[0].Count != 6 || got[0].Time != 3 || got[1].Count != 1 {
		t.Errorf("the events are %#v", got)
	}
}

func TestTheOldestEventsGo(t *testing.T) {
	const extra = 10
	var log Log
	for i := range Capacity + extra {
		log.Add(Event{Cause: strconv.Itoa(i)})
		log.Add(Event{Cause: strconv.Itoa(i)})
	}
	events := log.Events()
	if len(events) != Capacity {
		t.Fatalf("%d events are kept", len(events))
	}
	for i, e := range events {
		if e.Cause != strconv.Itoa(i+extra) || e.Count != 2 {
			t.Fatalf("event %d is %#v", i, e)
		}
	}
}

func TestPlaces(t *testing.T) {
	for want, place := range map[string]Place{
		"node2 QP 0x12": {Node: "node2/softib0", Host: "node2", Port: 1, QP: 0x12},
		"leaf1 port 3":  {Node: "leaf1", Port: 3},
		"leaf1":         {Node: "leaf1"},
	} {
		if got := place.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
