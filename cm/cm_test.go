package cm_test

import (
	"bytes"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/softib/softib"
	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/host"
	vt "github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/topology"
	"github.com/softib/softib/verbs"
)

func ends(f *softib.Fabric, config verbs.QPConfig) (a, b *vt.End) {
	return vt.NewEnd(f, "node1", 1<<16, config), vt.NewEnd(f, "node3", 1<<16, config)
}

// connect connects a to b through a listener of b's.
func connect(t *testing.T, f *softib.Fabric, l *cm.Listener, address string, a, b *vt.End) (active, passive *cm.Conn) {
	accepted := make(chan *cm.Conn, 1)
	f.Go(func() {
		accepted <- vt.Must(vt.Must(l.Next(t.Context())).Accept(t.Context(), b.QP, cm.Params{Private: []byte("welcome")}))
	})
	active = vt.Must(cm.Dial(t.Context(), a.QP, l.Addr().Net, address, cm.Params{Private: []byte("hello")}))
	for len(accepted) == 0 {
		vt.Check(f.Sleep(t.Context(), 10*time.Microsecond))
	}
	return active, <-accepted
}

// write copies a's memory to b's, and checks it.
func write(t *testing.T, a, b *vt.End, seed byte, size int) {
	t.Helper()
	data := vt.Noise(seed, size)
	copy(a.MR.Bytes(), data)
	vt.Check(b.QP.PostRecv(verbs.RecvWR{}))
	vt.Check(a.QP.PostSend(verbs.SendWR{Op: verbs.WriteImm, Local: a.MR.SGE(0, size), Remote: b.MR.Remote(0)}))
	vt.Must(a.CQ.Next(t.Context()))
	if vt.Must(b.CQ.Next(t.Context())); !bytes.HasPrefix(b.MR.Bytes(), data) {
		t.Error("the data differs")
	}
}

func TestEachNetworkAndTransport(t *testing.T) {
	vt.OnBothClocks(t, nil, func(t *testing.T, f *softib.Fabric) {
		for _, c := range []struct {
			network, port string
			kind          verbs.QPType
		}{{"tcp", "7471", verbs.RC}, {"tcp", "7472", verbs.UC}, {"ib", "0x1000000000000000", verbs.RC}, {"ib", "0x1f", verbs.UC}} {
			a, b := ends(f, verbs.QPConfig{Type: c.kind})
			active, passive := connect(t, f, vt.Must(cm.Listen(b.Device, c.network, ":"+c.port)), "node3:"+c.port, a, b)
			if !bytes.HasPrefix(active.Private(), []byte("welcome\x00")) || !bytes.HasPrefix(passive.Private(), []byte("hello\x00")) ||
				active.RemoteAddr() != passive.LocalAddr() || active.LocalAddr().IP != passive.RemoteAddr().IP {
				t.Errorf("%+v: %v to %v, and %v to %v", c, active.LocalAddr(), active.RemoteAddr(), passive.LocalAddr(), passive.RemoteAddr())
			}
			write(t, a, b, 1, 10_000)
			write(t, b, a, 2, 10_000)

			vt.Check(a.QP.PostRecv(verbs.RecvWR{}))
			vt.Check(b.Device.Close()) // as when a program dies
			vt.Check(active.Wait(t.Context()))
			if _, err := a.CQ.Next(t.Context()); !errors.Is(err, verbs.Flushed) {
				t.Errorf("%+v: after the peer has gone: %v", c, err)
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	f := softib.ForTest(t, softib.Options{Virtual: true})
	a, b := ends(f, verbs.QPConfig{})
	l := vt.Must(cm.Listen(b.Device, "tcp", ":1"))
	dial := func(address string, private int) error {
		_, err := cm.Dial(t.Context(), a.QP, "tcp", address, cm.Params{Private: make([]byte, private)})
		return err
	}
	f.Go(func() { vt.Check(vt.Must(l.Next(t.Context())).Reject([]byte("busy"))) })
	for address, want := range map[string]cm.RejectError{"node3:1": {Reason: 28, Private: []byte("busy")}, "node3:2": {Reason: 8}, "node2:1": {Reason: 8}} {
		if got := new(cm.RejectError); !errors.As(dial(address, 56), &got) || got.Reason != want.Reason || !bytes.HasPrefix(got.Private, want.Private) {
			t.Errorf("%s: got %+v, want %+v", address, got, want)
		}
	}
	_, taken := cm.Listen(b.Device, "tcp", "node3:1")
	_, foreign := cm.Listen(b.Device, "tcp", "node1:5")
	tooLong, unknown := dial("node3:1", 57), dial("10.9.9.9:1", 0)
	vt.Must(f.Inject(softib.Fault{}, "node3"))
	start, silent := f.Now(), dial("node3:1", 0)
	if took := f.Now() - start; took < time.Minute || took > 2*time.Minute {
		t.Errorf("gave up after %v", took)
	}
	for got, want := range map[error]error{
		taken: syscall.EADDRINUSE, foreign: syscall.EADDRNOTAVAIL, tooLong: syscall.EINVAL, unknown: syscall.EHOSTUNREACH, silent: syscall.ETIMEDOUT,
	} {
		if !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	vt.Check(f.LinkDown(t.Context(), "node4"))
	if err := dial("node4:1", 0); err == nil || !strings.Contains(err.Error(), "no path") {
		t.Errorf("to a host with no link: %v", err)
	}
}

func TestTenThousandConnectionsLeaveNothing(t *testing.T) {
	f := softib.ForTest(t, softib.Options{Virtual: true})
	a, b := ends(f, verbs.QPConfig{})
	l := vt.Must(cm.Listen(b.Device, "tcp", ":1"))
	for i := range 10_000 {
		active, passive := connect(t, f, l, "node3:1", a, b)
		write(t, a, b, byte(i), 64)
		vt.Check(errors.Join(active.Close(), passive.Wait(t.Context()), a.QP.Close(), b.QP.Close()))
		a.QP, b.QP = vt.Must(a.PD.CreateQP(verbs.QPConfig{SendCQ: a.CQ})), vt.Must(b.PD.CreateQP(verbs.QPConfig{SendCQ: b.CQ}))
	}
	vt.Check(f.Sleep(t.Context(), time.Minute))
	for _, e := range []*vt.End{a, b} {
		at := host.Inside(e.Device)
		vt.Check(e.Device.Close())
		at.Fabric.Do(func() {
			used := at.Adapter.Used()
			if left := len(vt.Must(at.CM(e.Device.Host())).CM.Conns()); left != 0 || used != [len(used)]int32{} {
				t.Errorf("%s keeps %d connections and the objects %v", e.Device.Host(), left, used)
			}
		})
	}
}

func TestConnectionsUnderLoss(t *testing.T) {
	f := softib.ForTest(t, softib.Options{Virtual: true})
	lost := vt.Must(f.Inject(softib.Fault{Filter: "qp=1", Chance: 0.3}, "node3"))
	l := vt.Must(cm.Listen(vt.Must(f.Open("node3")), "tcp", ":1"))
	for range 20 {
		a, b := ends(f, verbs.QPConfig{})
		f.Go(func() { vt.Must(vt.Must(l.Next(t.Context())).Accept(t.Context(), b.QP, cm.Params{})) })
		c := vt.Must(cm.Dial(t.Context(), a.QP, "tcp", "node3:1", cm.Params{}))
		write(t, a, b, 3, 100)
		vt.Check(errors.Join(f.Sleep(t.Context(), 2*time.Minute), c.Close()))
	}
	if lost.Hits() < 10 {
		t.Errorf("only %d MADs were lost", lost.Hits())
	}
}

const twoPorts = `version: 1
switches: [left, right]
hosts:
  - {name: node1, adapters: [{ports: 2}]}
  - {name: node3, adapters: [{ports: 2}]}
links: [left right, "node1:1 left", "node3:1 left", "node1:2 right", "node3:2 right"]
`

func TestMigrationToTheAlternatePathAndBack(t *testing.T) {
	vt.OnBothClocks(t, vt.Must(topology.Parse("two ports", []byte(twoPorts))), func(t *testing.T, f *softib.Fabric) {
		a, b := ends(f, verbs.QPConfig{Timeout: 10 * time.Millisecond})
		active, passive := connect(t, f, vt.Must(cm.Listen(b.Device, "tcp", ":1")), "node3:1", a, b)
		for i, cable := range []string{"node1:1", "node3:2", "node3:1"} {
			vt.Check([]*cm.Conn{active, passive}[i%2].LoadAlternate(t.Context(), 0, verbs.GID{}))
			write(t, a, b, 1, 100)
			vt.Check(f.LinkDown(t.Context(), cable))
			write(t, a, b, byte(2+i), 1<<16)
			for _, e := range []*vt.End{a, b} {
				for vt.Must(e.Device.NextEvent(t.Context())).Type != verbs.EventPathMigrated {
					continue
				}
			}
			vt.Check(f.LinkUp(t.Context(), cable))
		}
		// The DREQ takes the new path too.
		vt.Check(f.LinkDown(t.Context(), "node1:1", "node3:1"))
		vt.Check(errors.Join(active.Close(), passive.Wait(t.Context())))
	})
}

func TestDialFindsThePeersOtherPort(t *testing.T) {
	f := softib.ForTest(t, softib.Options{Topology: vt.Must(topology.Parse("two ports", []byte(twoPorts)))})
	a, b := ends(f, verbs.QPConfig{})
	vt.Check(f.LinkDown(t.Context(), "node3:1"))
	connect(t, f, vt.Must(cm.Listen(b.Device, "tcp", ":1")), "node3:1", a, b)
	write(t, a, b, 1, 100)
}

func TestConnectionAcrossARouter(t *testing.T) {
	const file = `version: 1
switches: [east, west]
routers: [border]
hosts: [node1, node3]
links: [node1 east, node3 west, border east, border west]
`
	f := softib.ForTest(t, softib.Options{Topology: vt.Must(topology.Parse("routed", []byte(file)))})
	a, b := ends(f, verbs.QPConfig{})
	if near, far := a.Device.Ports()[0].GID, b.Device.Ports()[0].GID; [8]byte(near[:]) == [8]byte(far[:]) {
		t.Fatalf("%v and %v are in one subnet", near, far)
	}
	active, passive := connect(t, f, vt.Must(cm.Listen(b.Device, "tcp", ":1")), "node3:1", a, b)
	write(t, a, b, 1, 9000)
	write(t, b, a, 2, 9000)
	vt.Check(errors.Join(passive.Close(), active.Wait(t.Context())))
}

func TestPartitions(t *testing.T) {
	const file = `version: 1
leaf-spine: {leaves: 1, spines: 0, hosts-per-leaf: 3}
partitions: [{name: storage, pkey: 0x30, full: node3, limited: "node[1-2]"}]
`
	f := softib.ForTest(t, softib.Options{Topology: vt.Must(topology.Parse("partitions", []byte(file)))})
	config := verbs.QPConfig{PKey: 0x30}
	a, b := ends(f, config)
	connect(t, f, vt.Must(cm.Listen(b.Device, "tcp", ":1")), "node3:1", a, b)
	write(t, a, b, 1, 100)
	_, err := cm.Dial(t.Context(), vt.NewEnd(f, "node1", 0, config).QP, "tcp", "node2:1", cm.Params{})
	if err == nil || !strings.Contains(err.Error(), "no path") {
		t.Errorf("from one limited member to another: %v", err)
	}
}

// hears sends a datagram, and returns which of some ends get it.
func hears(t *testing.T, f *softib.Fabric, from *vt.End, to verbs.Destination, listeners ...*vt.End) (heard string) {
	vt.Check(from.QP.PostSend(verbs.SendWR{Inline: []byte("news"), To: to, Flags: verbs.Unsignaled}))
	vt.Check(f.Sleep(t.Context(), time.Millisecond))
	for _, e := range listeners {
		if done := make([]verbs.Completion, 1); e.CQ.Poll(done) == 1 && string(e.MR.Bytes()[verbs.GRHSize:done[0].Length]) == "news" {
			heard += e.Device.Host() + " "
		}
	}
	return strings.TrimSpace(heard)
}

func datagramEnd(f *softib.Fabric, host string) *vt.End {
	e := vt.NewEnd(f, host, 100, verbs.QPConfig{Type: verbs.UD})
	for range 10 {
		vt.Check(e.QP.PostRecv(verbs.RecvWR{Local: e.MR.All()}))
	}
	return e
}

func TestLookupAndFindPath(t *testing.T) {
	f := softib.ForTest(t, softib.Options{Virtual: true})
	a, b := datagramEnd(f, "node1"), datagramEnd(f, "node3")
	l := vt.Must(cm.Listen(b.Device, "udp", ":53"))
	f.Go(func() {
		vt.Must(vt.Must(l.Next(t.Context())).Accept(t.Context(), b.QP, cm.Params{Private: []byte("v2")}))
	})
	to, private, err := cm.Lookup(t.Context(), a.QP, "node3:53", cm.Params{})
	if err != nil || !bytes.HasPrefix(private, []byte("v2")) || hears(t, f, a, to, b) != "node3" {
		t.Errorf("got %+v, %q, %v", to, private, err)
	}
	if _, _, err := cm.Lookup(t.Context(), a.QP, "node3:54", cm.Params{}); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("an unknown service: %v", err)
	}
	port := b.Device.Ports()[0]
	if path := vt.Must(cm.FindPath(t.Context(), a.QP, port.GID)); path.DLID != port.LID || path.MTU != port.MTU {
		t.Errorf("the path to %+v is %+v", port, path)
	}
}

func TestMulticast(t *testing.T) {
	f := softib.ForTest(t, softib.Options{Virtual: true})
	sender, b, c, twin := datagramEnd(f, "node1"), datagramEnd(f, "node2"), datagramEnd(f, "node3"), datagramEnd(f, "node3")
	join := func(e *vt.End, o cm.JoinOptions) *cm.Group {
		return vt.Must(cm.Join(t.Context(), e.QP, "239.1.2.3", o))
	}
	if _, err := cm.Join(t.Context(), b.QP, "239.1.2.3", cm.JoinOptions{Existing: true}); err == nil {
		t.Error("joined a group that does not exist")
	}
	path, qkey := join(sender, cm.JoinOptions{SendOnly: true}).Path()
	to := verbs.Destination{AH: vt.Must(sender.PD.CreateAH(path)), QPN: cm.MulticastQPN, QKey: qkey}
	expect := func(when, want string) {
		if got := hears(t, f, sender, to, sender, b, c, twin); got != want {
			t.Errorf("%s, the group reaches %q, want %q", when, got, want)
		}
	}
	join(b, cm.JoinOptions{})
	first, _ := join(c, cm.JoinOptions{}), join(twin, cm.JoinOptions{Existing: true})
	expect("at first", "node2 node3 node3")
	vt.Check(first.Close())
	expect("after one of a port's two members has left", "node2 node3")
	vt.Check(errors.Join(f.LinkDown(t.Context(), "node3"), f.LinkUp(t.Context(), "node3"), f.Sleep(t.Context(), time.Second)))
	expect("after the link has come back", "node2 node3")
}
