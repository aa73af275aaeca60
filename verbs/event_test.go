package verbs_test

import (
	"testing"
	"time"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/limitstest"
	vt "github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/verbs"
)

func TestADeviceKeepsItsLatestEvents(t *testing.T) {
	f := softib.ForTest(t, softib.Options{Virtual: true})
	near, far := connected(f, 1, verbs.QPConfig{})
	pd := near.QP.PD()
	var qps []*verbs.QP
	for range limitstest.Most("Unread events of a Go", "1,024") + 1 {
		qp := vt.Must(pd.CreateQP(verbs.QPConfig{SendCQ: near.CQ}))
		vt.Check(verbs.Connect(qp, vt.Must(far.QP.PD().CreateQP(verbs.QPConfig{SendCQ: far.CQ}))))
		vt.Check(qp.Drain())
		vt.Check(f.Sleep(t.Context(), time.Microsecond))
		qps = append(qps, qp)
	}
	for i, qp := range qps[1:] {
		if e := vt.Must(pd.Device().NextEvent(t.Context())); e.Type != verbs.EventSQDrained || e.QP != qp {
			t.Fatalf("event %d is %+v", i, e)
		}
	}
}
