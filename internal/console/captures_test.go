package console

import (
	"slices"
	"testing"
)

func TestANewCaptureReplacesOneThatHasEndedOrElseTheOldest(t *testing.T) {
	var captures recordings
	var dropped []int
	for _, running := range []bool{true, false, true, true, true, true} {
		r := &recording{Capture: Capture{Running: running}}
		r.stop = func() { dropped = append(dropped, r.ID) }
		captures.add(r)
	}
	if !slices.Equal(dropped, []int{2, 1}) || len(captures.list) != maxCaptures {
		t.Errorf("%v were dropped, and %d are kept", dropped, len(captures.list))
	}
}
