package manager_test

import (
	"bytes"
	"testing"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/manager"
	vt "github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/verbs"
)

const messageSize = 1000

func (s *site) open(name string, kind verbs.QPType) *vt.End {
	e := new(vt.End)
	s.Do(func() {
		e.Device = verbs.Attach(s.Directory, s.Adapter(s.nodeIndex(name)), new(host.Scope))
	})
	e.PD, e.CQ = vt.Must(e.Device.AllocPD()), vt.Must(e.Device.CreateCQ(16))
	e.QP = vt.Must(e.PD.CreateQP(verbs.QPConfig{Type: kind, SendCQ: e.CQ, Retries: -1}))
	e.MR = vt.Must(e.PD.Register(make([]byte, verbs.GRHSize+messageSize), verbs.AllAccess))
	return e
}

// A stream is checked traffic: RC with no retries from node2 to node4, and multicast from node2 to node3 and node4.
type stream struct {
	*site
	rc, ud    *vt.End
	group     verbs.Destination
	receivers []*vt.End
	round     int
}

func (s *site) stream() *stream {
	x := &stream{site: s, rc: s.open("node2", verbs.RC), ud: s.open("node2", verbs.UD)}
	x.receivers = []*vt.End{s.open("node4", verbs.RC), s.open("node3", verbs.UD), s.open("node4", verbs.UD)}
	vt.Check(x.rc.QP.Connect(x.receivers[0].QP.Endpoint()))
	vt.Check(x.receivers[0].QP.Connect(x.rc.QP.Endpoint()))
	for _, e := range []*vt.End{x.receivers[1], x.receivers[2], x.ud} {
		path, qkey := vt.Must(cm.Join(s.t.Context(), e.QP, "239.1.2.3", cm.JoinOptions{SendOnly: e == x.ud})).Path()
		x.group = verbs.Destination{AH: vt.Must(x.ud.PD.CreateAH(path)), QPN: cm.MulticastQPN, QKey: qkey}
	}
	return x
}

// send sends one message of each kind, and requires that all have arrived a moment later.
func (x *stream) send() {
	x.t.Helper()
	x.round++
	message := vt.Noise(byte(x.round), messageSize)
	for _, e := range x.receivers {
		vt.Check(e.QP.PostRecv(verbs.RecvWR{Local: e.MR.All()}))
	}
	for _, e := range []*vt.End{x.rc, x.ud} {
		copy(e.MR.Bytes(), message)
		vt.Check(e.QP.PostSend(verbs.SendWR{Local: e.MR.SGE(0, messageSize), To: x.group, Flags: verbs.Unsignaled}))
	}
	x.pass(5 * clock.Microsecond)
	for _, e := range x.receivers {
		done := make([]verbs.Completion, 2)
		if e.CQ.Poll(done) != 1 || !bytes.HasSuffix(e.MR.Bytes()[:done[0].Length], message) {
			x.t.Fatalf("message %d did not reach %s once: %+v, %v", x.round, e.Device.Host(), done, x.Why.Events())
		}
	}
}

// sendUntil keeps the stream going without a pause whenever a manager is at work.
func (x *stream) sendUntil(done func() bool) {
	x.t.Helper()
	busy := func() bool {
		for _, m := range x.Managers() {
			if m.Running() && m.Status().Stage != "" {
				return true
			}
		}
		return false
	}
	for deadline := x.Clock.Now() + 3*clock.Second; !done(); x.send() {
		if x.RunUntil(x.Clock.Now()+10*clock.Millisecond, busy); x.Clock.Now() > deadline {
			x.t.Fatal("it took more than 3 s")
		}
	}
}

func TestNoTrafficIsLostToManagement(t *testing.T) {
	file := parse(t, small+"managers: [{at: node1, priority: 5}, spine2]")
	x := startWith(t, file, cluster.Options{Engine: fabric.Options{Timed: true}}).stream()
	settledAt := func(name string) func() bool {
		return func() bool {
			masters := x.Masters()
			return len(masters) == 1 && masters[0].Name() == name && masters[0].Settled()
		}
	}
	x.Do(x.master().Stop)
	x.sendUntil(settledAt("spine2"))

	x.Do(func() { vt.Must(x.StartManager(file.Managers[0])) })
	x.sendUntil(settledAt("node1"))
	if x.round < 50 {
		t.Errorf("only %d rounds ran", x.round)
	}

	// A switch is drained, taken out and put back, as in a rolling upgrade.
	for _, name := range []string{"spine1", "spine2"} {
		spine := x.end(name)
		for _, step := range []func(){
			func() { x.master().Follow(manager.Changes{Drained: []wire.GUID{spine.GUID(0)}}) },
			func() { spine.Node.SetPower(false) },
			func() { spine.Node.SetPower(true) },
			func() { x.master().Follow(manager.Changes{}) },
		} {
			sweeps := x.master().Status().Sweeps
			x.Do(step)
			x.sendUntil(func() bool { return x.status("node1").Sweeps > sweeps && x.status("node1").Settled })
		}
	}
}
