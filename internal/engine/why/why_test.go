package why

import (
	"strconv"
	"testing"

	"github.com/softib/softib/internal/limitstest"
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
	most := limitstest.Most("Events that softib why remembers", "4,096")
	var log Log
	for i := range most + extra {
		log.Add(Event{Cause: strconv.Itoa(i)})
		log.Add(Event{Cause: strconv.Itoa(i)})
	}
	events := log.Events()
	if len(events) != most {
		t.Fatalf("%d events are kept", len(events))
	}
	for i, e := range events {
		if e.Cause != strconv.Itoa(i+extra) || e.Count != 2 {
			t.Fatalf("event %d is %#v", i, e)
		}
	}
}

func TestNoKindPushesOutAnother(t *testing.T) {
	var log Log
	log.Add(Event{Kind: Failure, Cause: "first"})
	for i := range 2 * Capacity {
		log.Add(Event{Kind: Drop, Cause: strconv.Itoa(i)})
		log.Add(Event{Kind: Refusal, Cause: strconv.Itoa(i)})
	}
	log.Add(Event{Kind: Failure, Cause: "last"})
	events := log.Events()
	if len(events) != 2*Capacity+2 || events[0].Cause != "first" || events[len(events)-1].Cause != "last" {
		t.Errorf("%d events are kept, from %v to %v", len(events), events[0], events[len(events)-1])
	}
}

func TestARepeatIsFoundAmongManyOthers(t *testing.T) {
	const distinct = 500
	var log Log
	for i := range 3 * distinct {
		log.Add(Event{Kind: Drop, Place: Place{Port: i % distinct}})
	}
	if events := log.Events(); len(events) != distinct || events[0].Count != 3 {
		t.Errorf("%d events are kept, and the first is %#v", len(events), events[0])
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
