package adapter_test

import (
	"errors"
	"testing"

	"github.com/softib/softib/internal/limitstest"

	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

func TestAWindowGivesNoMoreThanItsRegion(t *testing.T) {
	r := virtualRig(t)
	for why, region := range map[string]*Region{
		"ends 1 bytes past the end": r.b.register(0, 149, allAccess),
		"starts 1 bytes before":     r.b.register(101, 100, allAccess),
		"without MW_BIND":           r.b.register(0, 200, allAccess&^MWBind),
		"without LOCAL_WRITE":       r.b.register(0, 200, MWBind),
		"not that of a region":      must(must(r.b.AllocPD()).Register(r.b.region.Memory())),
	} {
		_, y := r.pair(RC)
		wr := bindWR(r.b, must(r.b.pd.AllocWindow(WindowType1)), 1)
		wr.Bind.RegionKey = region.Key()
		y.post(wr)
		r.drain(&y.sent, BindError)
		r.explains(why)
	}
}

func TestAnUnsignaledRequestCompletesOnlyIfItFails(t *testing.T) {
	r := virtualRig(t)
	x, y := &end{host: r.a}, r.b.newEnd(QPConfig{Type: RC})
	cq := must(r.a.CreateCQ(&x.sent))
	x.QP = must(r.a.pd.CreateQP(QPConfig{Type: RC, SendCQ: cq, RecvCQ: cq, Send: &x.sends, Recv: &x.receives}))
	r.connect(x, true, r.b, y.Number())
	r.connect(y, true, r.a, x.Number())
	quiet, signaled, bad := r.rdma(OpWrite, 0, 8), r.rdma(OpWrite, 8, 8), r.rdma(OpWrite, 16, 8)
	signaled.Flags, bad.RKey = Signaled, 0
	x.post(quiet, signaled, bad, quiet)
	r.equal("first completion", r.drain(&x.sent, Success, RemoteAccessError, Flushed)[0].ID, 8)
	r.equal("slots given back", x.sends.retired, 4)
}

func TestEachQuotaIsEnforcedAndGivenBack(t *testing.T) {
	r := virtualRig(t)
	a, e := r.a, r.a.datagramEnd(UD)
	for resource, create := range map[Resource]func() (func(), error){
		PDs:     func() (func(), error) { x, err := a.AllocPD(); return func() { r.ok(x.Dealloc()) }, err },
		Regions: func() (func(), error) { x, err := a.pd.Register(Memory{}); return func() { r.ok(x.Deregister()) }, err },
		Windows: func() (func(), error) { x, err := a.pd.AllocWindow(WindowType1); return x.Dealloc, err },
		CQs:     func() (func(), error) { x, err := a.CreateCQ(nil); return func() { r.ok(x.Destroy()) }, err },
		SRQs:    func() (func(), error) { x, err := a.pd.CreateSRQ(nil); return func() { r.ok(x.Destroy()) }, err },
		AHs:     func() (func(), error) { x, err := a.pd.CreateAH(1, node.Address{}); return x.Destroy, err },
		EECs:    func() (func(), error) { x, err := a.CreateEEC(0); return x.Destroy, err },
		QPs: func() (func(), error) {
			x, err := a.pd.CreateQP(QPConfig{Type: RC, SendCQ: e.sendCQ, RecvCQ: e.recvCQ})
			return func() { r.ok(x.Destroy()) }, err
		},
	} {
		a.Quota[resource] = a.Used()[resource] + 1
		destroy := must(create())
		_, err := create()
		r.equal("one too many "+resource.String()+" refused", errors.Is(err, ErrNoSpace), true)
		destroy()
		must(create())()
	}
}

func TestMulticastLimits(t *testing.T) {
	r := virtualRig(t)
	gid := func(i int) wire.GID { return wire.GID{0xFF, 0x12, byte(i >> 8), byte(i)} }
	e := r.a.datagramEnd(UD)
	groups, members := limitstest.Most("Multicast groups", "8,192"), limitstest.Most("Multicast groups", "256")
	for i := range groups {
		r.ok(e.Attach(gid(i), groupLID))
	}
	r.equal("one group too many refused", errors.Is(e.Attach(gid(groups), groupLID), ErrNoSpace), true)
	for range members - 1 {
		r.ok(r.a.datagramEnd(UD).Attach(gid(0), groupLID))
	}
	r.equal("one member too many refused", errors.Is(r.a.datagramEnd(UD).Attach(gid(0), groupLID), ErrNoSpace), true)
}
