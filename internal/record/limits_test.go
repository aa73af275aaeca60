package record

import (
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfWaitingEvents(t *testing.T) {
	r := newRig(t)
	a, b := r.join("a"), r.join("b")
	a.send(1, b)
	r.takeBatch(nil)
	// No batch is taken from here on, as when the disk has stalled.
	limitstest.Fill(t, limitstest.Most("Events of --record", "2,097,152"), "set TMPDIR to a faster disk", func(int) error {
		r.add(event{})
		_, err := r.Summary()
		return err
	})
}
