package adapter_test

import (
	"errors"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
)

func TestStaleKeyFailsAfterManyRegistrations(t *testing.T) {
	r := virtualRig(t)
	stale := r.b.register(0, 64, allAccess)
	r.ok(stale.Deregister())
	for range 70_000 {
		region := r.b.register(0, 64, allAccess)
		if region.Key() == stale.Key() {
			t.Fatal("a key was used again")
		}
		r.ok(region.Deregister())
	}
	x, _ := r.pair(RC)
	write, add, old := r.rdma(OpWrite, 0, 8), r.rdma(OpFetchAdd, 0, 8), r.rdma(OpWrite, 0, 8)
	write.RKey = r.b.register(0, 64, allAccess).Key()
	add.RKey, old.RKey = write.RKey, stale.Key()
	x.post(write, add, old)
	r.drain(&x.sent, Success, Success, RemoteAccessError)
}

func bindWR(h *host, w *Window, keyByte uint32) SendWR {
	return SendWR{Op: OpBind, Bind: Bind{WindowKey: w.Key(), NewKey: keyByte, RegionKey: h.region.Key(), Access: RemoteWrite, Addr: base + 100, Len: 50}}
}

func TestType2WindowWithEachKeyByte(t *testing.T) {
	r := virtualRig(t)
	x, y := r.pair(RC)
	w := must(r.b.pd.AllocWindow(WindowType2))
	write := r.rdma(OpWrite, 100, 50)
	for keyByte := range uint32(256) {
		y.post(bindWR(r.b, w, keyByte))
		write.RKey, r.a.mem[149] = w.Key()&^0xFF|keyByte, byte(keyByte)
		x.post(write)
		r.drain(&x.sent, Success)
		r.equal("byte", r.b.mem[149], keyByte)
		if keyByte%2 == 0 {
			y.post(SendWR{Op: OpLocalInvalidate, Imm: write.RKey})
			r.drain(&y.sent, Success, Success)
			continue
		}
		y.expect(0, 0)
		x.post(SendWR{Op: OpSendInvalidate, Imm: write.RKey})
		r.drain(&x.sent, Success)
		r.drain(&y.sent, Success)
		c := r.drain(&y.received, Success)[0]
		r.equal("invalidated", c.Flags == WithInvalidate && c.Imm == write.RKey, true)
	}
	x.post(write)
	r.drain(&x.sent, RemoteAccessError)
	r.explains("has been invalidated")
}

func TestWindowRules(t *testing.T) {
	r := virtualRig(t)
	write := func(w *Window, n int) Status {
		x, _ := r.pair(RC)
		wr := r.rdma(OpWrite, 100, n)
		wr.RKey = w.Key()
		x.post(wr)
		return x.sent.list[0].Status
	}
	_, y := r.pair(RC)
	one, two := must(r.b.pd.AllocWindow(WindowType1)), must(r.b.pd.AllocWindow(WindowType2))
	y.post(bindWR(r.b, one, 1), bindWR(r.b, one, 2), bindWR(r.b, two, 1), bindWR(r.b, two, 2))
	r.drain(&y.sent, Success, Success, Success, BindError)
	r.equal("writes by other QPs", []Status{write(one, 50), write(one, 51), write(two, 50)}, []Status{Success, RemoteAccessError, RemoteAccessError})
	r.equal("deregistering under a window", errors.Is(r.b.region.Deregister(), ErrBusy), true)
	one.Dealloc()
	two.Dealloc()
	r.ok(r.b.region.Deregister())
}

func TestSharedReceiveQueue(t *testing.T) {
	r := virtualRig(t)
	shared := recvList{{ID: 1}, {ID: 2}, {ID: 3}}
	srq := must(r.b.pd.CreateSRQ(&shared))
	var events []EventType
	srq.OnEvent = func(e EventType) { events = append(events, e) }
	srq.SetLimit(2)
	for id := 1; id <= 2; id++ {
		r.equal("events so far", len(events), 0)
		x, y := r.a.newEnd(QPConfig{Type: RC}), r.b.newEnd(QPConfig{Type: RC, SRQ: srq})
		r.connect(x, true, r.b, y.Number())
		r.connect(y, true, r.a, x.Number())
		x.post(SendWR{Op: OpSend})
		y.setState(Error)
		r.equal("request", r.drain(&y.received, Success)[0].ID, id)
		r.equal("QP's events", y.events, []EventType{EventLastWQE})
	}
	r.equal("events, limit, requests left", []any{events, srq.Limit(), len(shared)}, []any{[]EventType{EventSRQLimit}, 0, 1})
	r.equal("destroying it in use", errors.Is(srq.Destroy(), ErrBusy), true)
}

func TestNotification(t *testing.T) {
	r := virtualRig(t)
	x, y := r.pair(RC)
	notified := 0
	y.recvCQ.OnNotify = func() { notified++ }
	send := func(flags SendFlags, want int) {
		t.Helper()
		y.expect(0, 0)
		x.post(SendWR{Op: OpSend, Flags: flags})
		r.equal("notifications", notified, want)
	}
	send(0, 0)
	y.recvCQ.Arm(false)
	send(0, 1)
	send(Solicited, 1)
	y.recvCQ.Arm(true)
	send(0, 1)
	send(Solicited, 2)
}

func TestOverrunFailsTheCQAndItsQP(t *testing.T) {
	r := virtualRig(t)
	x, _ := r.pair(RC)
	var events []EventType
	x.sent.limit, x.sendCQ.OnEvent = 1, func(e EventType) { events = append(events, e) }
	x.post(r.rdma(OpWrite, 0, 8), r.rdma(OpWrite, 0, 8), r.rdma(OpWrite, 0, 8))
	r.equal("events and state", []any{events, x.events, x.State()}, []any{[]EventType{EventCQError}, []EventType{EventQPFatal}, Error})
}

func TestDrain(t *testing.T) {
	r := virtualRig(t)
	x, _ := r.pair(RC)
	r.b.harm(&link.Fault{Action: link.Delay, Delay: clock.Millisecond, Limit: 1})
	x.post(r.rdma(OpWrite, 0, 8))
	r.ok(x.Modify(&QPAttr{State: SQD, NotifyDrained: true}, AttrState|AttrNotifyDrained))
	x.post(r.rdma(OpWrite, 8, 8))
	r.equal("draining, events", []any{x.Query().Draining, len(x.events)}, []any{true, 0})
	r.Run()
	r.drain(&x.sent, Success)
	r.equal("draining, events", []any{x.Query().Draining, x.events}, []any{false, []EventType{EventSQDrained}})
	x.setState(RTS)
	r.drain(&x.sent, Success)
}

func TestPathMigration(t *testing.T) {
	for _, pulled := range []int{0, 1} {
		r := virtualRig(t)
		r.a.scramble(6)
		x, y := r.pair(RC)
		for e, peer := range map[*end]*host{x: r.b, y: r.a} {
			alternate := Path{Port: 2, Timeout: 10, Address: node.Address{DLID: peer.Ports[2].LID}}
			r.ok(e.Modify(&QPAttr{AltPath: alternate, Migration: Rearm}, AttrAltPath|AttrMigration))
		}
		x.post(r.rdma(OpWrite, 0, 8))
		r.equal("states", []Migration{x.Query().Migration, y.Query().Migration}, []Migration{Armed, Armed})
		[]*host{r.a, r.b}[pulled].Ports[1].Cable().SetCut(true)
		x.post(r.rdma(OpWrite, 0, 500_000), r.rdma(OpRead, 0, 8))
		r.Run()
		r.drain(&x.sent, Success, Success, Success)
		r.same("message", r.b.mem[:500_000], r.a.mem[:500_000])
		r.equal("events", [][]EventType{x.events, y.events}, [][]EventType{{EventPathMigrated}, {EventPathMigrated}})
		r.equal("port", y.Query().Path.Port, 2)
	}
}

func TestQuotasAndEvents(t *testing.T) {
	r := virtualRig(t)
	r.a.Quota[Regions] = 2
	region := r.a.register(0, 8, 0)
	_, err := r.a.pd.Register(region.Memory())
	r.equal("third region refused", errors.Is(err, ErrNoSpace), true)
	r.ok(region.Deregister())
	r.a.register(0, 8, 0)
	r.equal("busy domain refused", errors.Is(r.a.pd.Dealloc(), ErrBusy), true)

	x, _ := r.pair(RC)
	x.expect(0, 8)
	var events []Event
	stop := r.a.Subscribe(func(e Event) { events = append(events, e) })
	r.Do(func() { r.a.Ports[2].Cable().SetCut(true); r.a.Crash() })
	stop()
	r.Do(r.a.Crash)
	r.equal("events", events, []Event{{Type: EventPortError, Port: 2}, {Type: EventDeviceFatal}})
	r.drain(&x.received, Flushed)
}
