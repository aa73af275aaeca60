//go:build linux

package umad

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/node/madtest"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/linux/abi"
)

// wantFull checks that the last of the MADs was the one that passed the limit. Each counts with its header.
func wantFull(t *testing.T, what string, mads, most, header int) {
	t.Helper()
	if want := most/(mad.Size+header) + 1; mads != want {
		t.Errorf("%d MADs are %s under a limit of %d bytes, want %d", mads, what, most, want)
	}
}

func TestLimitOfAgents(t *testing.T) {
	n := madtest.New(t)
	g := open(t, n, n.A)
	limitstest.Fill(t, limitstest.Most("Agents on one descriptor", "32"), syscall.ENOMEM.Error(), func(int) error {
		_, err := g.ioctl(abi.IB_USER_MAD_REGISTER_AGENT2, abi.UserMADRegReq2{})
		return err
	})
}

func TestLimitOfUnansweredMADs(t *testing.T) {
	most := limitstest.Most("Unanswered MADs", "64 MiB")
	n := madtest.New(t)
	g, m := open(t, n, n.A), request(mad.ClassSA, mad.MethodGetTable, mad.AttrNodeRecord)
	to, taken := toB(g.register(abi.UserMADRegReq2{QPN: 1})), 0
	for ; taken*mad.Size <= most; taken++ {
		if m.SetTID(uint64(taken)); g.write(to, m) != nil {
			break
		}
	}
	wantFull(t, "unanswered", taken, most, limitstest.Most("Unanswered MADs", "64 bytes"))
	want(t, "one more", g.write(to, m), syscall.ENOMEM)
	n.Run(time.Second)
	want(t, "one more, after the others have timed out", g.write(to, m), nil)
}

func TestLimitOfUnreadMADs(t *testing.T) {
	most := limitstest.Most("Unread MADs", "64 MiB")
	n := madtest.New(t)
	g, m := open(t, n, n.A), request(mad.ClassSA, mad.MethodGetResp, mad.AttrNodeRecord)
	for i := range most / mad.Size {
		m.SetTID(uint64(i))
		g.queue(new(abi.UserMADHdr), m)
	}
	kept := 0
	for ; g.ready; kept++ {
		if _, got, err := g.read(1000); err != nil || got.TID() != uint64(kept) {
			t.Fatalf("MAD %d is % x, %v", kept, got, err)
		}
	}
	wantFull(t, "kept", kept, most, limitstest.Most("Unread MADs", "64 bytes"))
	if events := fmt.Sprint(n.Env.Why.Events()); !strings.Contains(events, "has left 64 MiB of them unread") {
		t.Errorf("the causes are %s", events)
	}
}
