package adapter_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/limitstest"
)

func TestLimitsOfObjects(t *testing.T) {
	r := virtualRig(t)
	a, e := r.a, r.a.datagramEnd(UD)
	queues, small := limitstest.Most("QPs, CQs", "131,072 each"), limitstest.Most("Regions, windows", "1,048,576 each")
	domains := limitstest.Most("Protection domains", "65,536 each")
	fill := func(resource Resource, most int, create func() (any, error)) {
		t.Helper()
		limitstest.Fill(t, most-int(a.Used()[resource]), fmt.Sprintf("limit of %d %v", most, resource), func(int) error {
			_, err := create()
			return err
		})
		r.explains(resource.String())
	}
	fill(PDs, domains, func() (any, error) { return a.AllocPD() })
	fill(SRQs, domains, func() (any, error) { return a.pd.CreateSRQ(nil) })
	fill(EECs, domains, func() (any, error) { return a.CreateEEC(0) })
	fill(CQs, queues, func() (any, error) { return a.CreateCQ(nil) })
	fill(QPs, queues, func() (any, error) { return a.pd.CreateQP(QPConfig{Type: RC, SendCQ: e.sendCQ, RecvCQ: e.recvCQ}) })
	fill(Regions, small, func() (any, error) { return a.pd.Register(Memory{}) })
	fill(Windows, small, func() (any, error) { return a.pd.AllocWindow(WindowType1) })
	fill(AHs, small, func() (any, error) { return a.pd.CreateAH(1, node.Address{}) })
}

func TestLimitOfReads(t *testing.T) {
	most, least := limitstest.Most("Reads and atomics", "128"), limitstest.Most("Reads and atomics", "counts as 1")
	r := virtualRig(t)
	reads := func(sent, served, n int) []Status {
		x, _ := r.pair(RC, func(a *QPAttr) { a.MaxReads, a.MaxDestReads = uint8(sent), uint8(served) })
		x.post(slices.Repeat([]SendWR{r.rdma(OpRead, 0, 5000)}, n)...)
		var got []Status
		for _, c := range x.sent.list {
			got = append(got, c.Status)
		}
		return got
	}
	successes := func(n int) []Status { return slices.Repeat([]Status{Success}, n) }
	r.equal("the most at once", reads(most, most, most+1), successes(most+1))
	r.equal("one more than the peer serves", reads(most, most-1, most), append(successes(most-1), RemoteInvalidRequest))
	r.equal("none at either end", reads(0, 0, least+1), successes(least+1))
	r.equal("none at the peer", reads(least+1, 0, least+1), append(successes(least), RemoteInvalidRequest))
}
