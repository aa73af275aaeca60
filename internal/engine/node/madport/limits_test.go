//go:build linux

package madport_test

import (
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/node/madtest"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"
)

func TestLimitOfReceivedSegments(t *testing.T) {
	harness.Long(t)
	const senders = 4
	most := limitstest.Most("RMPP messages under way", "256 MiB")
	for _, c := range []struct{ total, want int }{{most, senders}, {most + most/senders, senders - 1}} {
		n, served := madtest.New(t), 0
		n.Register(n.B, madport.Registration{Class: mad.ClassSA, Methods: madport.Methods(mad.MethodGetMulti), Receive: func(*madport.Message) { served++ }})
		for range senders {
			m := make(mad.MAD, c.total/senders)
			m[:mad.Size].Init(mad.ClassSA, mad.MethodGetMulti, 0, 0)
			m.SetRMPP(mad.RMPP{Active: true})
			if err := n.Register(n.A, madport.Registration{}).Start(&madport.Call{To: madport.Address{LID: 4}, MAD: m, Timeout: 10 * time.Second}); err != nil {
				t.Fatal(err)
			}
		}
		if n.Run(time.Hour); served != c.want {
			t.Errorf("of %d messages with %d bytes in all, %d arrive", senders, c.total, served)
		}
	}
}
