package inspect

import (
	"testing"

	"github.com/softib/softib/internal/engine/why"
)

func TestASummaryLeavesOutDropsBeforeFailures(t *testing.T) {
	events := []Event{{Kind: why.Failure}, {Kind: why.Drop, Cause: "old"}, {Kind: why.Retry}, {Kind: why.Drop, Cause: "new"}}
	if got := Summarise(events, 2); len(got) != 2 || got[0].Kind != why.Failure || got[1].Cause != "new" {
		t.Errorf("got %+v", got)
	}
}

func TestASummaryFoldsWhatHasOneRoot(t *testing.T) {
	got := Summarise([]Event{
		{Kind: why.Drop, Count: 5, Root: "a"}, {Kind: why.Drop, Count: 1, Root: "b"}, {Kind: why.Drop, Count: 2, Root: "a"}, {Kind: why.Failure, Count: 1, Root: "a"},
	}, 0)
	if len(got) != 2 || got[0].Kind != why.Drop || got[1].Cause != "a (packets dropped: 7, requests failed: 1)" || len(got[1].Examples) != 2 {
		t.Errorf("got %+v", got)
	}
}
