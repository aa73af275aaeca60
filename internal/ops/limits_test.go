package ops

import (
	"testing"
	"time"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimitsOfFaults(t *testing.T) {
	r := start(t, small)
	delay := func(by int) Fault {
		return Fault{Action: "delay", Cables: cables("node1"), Filter: "sl=9", Delay: time.Duration(by)}
	}
	longest := limitstest.Most("A fault's delay", "1 hour")
	r.refuses(delay(longest+1), "at most 1 hour")
	for range limitstest.Most("Packet faults in place", "1,024") {
		r.do(delay(longest))
	}
	r.refuses(delay(1), "already 1024 faults")
	r.do(FaultIDs{[]int{1}}, delay(1))
}
