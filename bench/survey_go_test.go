//go:build linux

package bench

import (
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/softib/softib"
	"github.com/softib/softib/cm"
	vt "github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/rds"
	"github.com/softib/softib/sdp"
	"github.com/softib/softib/topology"
	"github.com/softib/softib/verbs"
)

// BenchmarkGoSurvey times the calls of the Go packages with few objects on a small fabric, and with many on a large one.
// It prints the mean time of a call, which should be about the same in both.
func BenchmarkGoSurvey(b *testing.B) {
	for _, size := range []struct{ ports, hosts, objects int }{{8, 37, 370}, {30, 6100, 23_000}} {
		b.Run(fmt.Sprint(size.hosts), func(b *testing.B) {
			s := &goSurvey{b: b, n: size.objects}
			var tree *topology.Fabric
			each("FatTree.Build", 1, func(int) { tree = vt.Must(topology.FatTree{Ports: size.ports, Hosts: size.hosts}.Build()) })
			each("Start", 1, func(int) { s.f = softib.ForTest(b, softib.Options{Topology: tree}) })
			s.hosts = s.f.Hosts()
			each("Open, on each host", size.hosts, func(i int) { s.ends = append(s.ends, s.open(s.hosts[i])) })
			s.near, s.far = s.ends[0], s.ends[size.hosts-1]
			s.objects()
			s.messages()
			s.connections()
			s.changes()
			each("Fabric.Close", 1, func(int) { vt.Check(s.f.Close()) })
		})
	}
}

// each prints the mean time of n calls.
func each(name string, n int, call func(i int)) {
	took := seconds(func() {
		for i := range n {
			call(i)
		}
	})
	fmt.Printf("%12.2f µs  %s\n", 1e6*took/float64(n), name)
}

type goSurvey struct {
	b         *testing.B
	f         *softib.Fabric
	n         int // how many of each object to make
	hosts     []string
	ends      []*surveyEnd
	near, far *surveyEnd
}

type surveyEnd struct {
	*verbs.Device
	pd *verbs.PD
	cq *verbs.CQ
}

func (s *goSurvey) open(host string) *surveyEnd {
	dev := vt.Must(s.f.Open(host))
	return &surveyEnd{dev, vt.Must(dev.AllocPD()), vt.Must(dev.CreateCQ(64))}
}

func (e *surveyEnd) qp(t verbs.QPType) *verbs.QP {
	return vt.Must(e.pd.CreateQP(verbs.QPConfig{Type: t, SendCQ: e.cq}))
}

// makeAndClose times the making of n objects, and then their closing, oldest first.
func makeAndClose[T io.Closer](name string, n int, create func(i int) T) {
	made := make([]T, n)
	each(name, n, func(i int) { made[i] = create(i) })
	each("  and Close", n, func(i int) { vt.Check(made[i].Close()) })
}

func (s *goSurvey) objects() {
	memory := make([]byte, 5000)
	makeAndClose("AllocPD", s.n, func(int) *verbs.PD { return vt.Must(s.near.AllocPD()) })
	makeAndClose("CreateCQ", s.n, func(int) *verbs.CQ { return vt.Must(s.near.CreateCQ(100)) })
	makeAndClose("CreateSRQ", s.n, func(int) *verbs.SRQ { return vt.Must(s.near.pd.CreateSRQ(100)) })
	makeAndClose("Register", s.n, func(int) *verbs.MR { return vt.Must(s.near.pd.Register(memory, verbs.AllAccess)) })
	makeAndClose("CreateQP, twice, and Connect", s.n, func(int) *verbs.QP {
		qp := s.near.qp(verbs.RC)
		vt.Check(verbs.Connect(qp, s.far.qp(verbs.RC)))
		return qp
	})
}

func (s *goSurvey) messages() {
	const longest = 37_000_000
	from, to := vt.Must(s.near.pd.Register(vt.Noise(1, longest), verbs.AllAccess)), vt.Must(s.far.pd.Register(vt.Noise(2, longest), verbs.AllAccess))
	qp, peer := s.near.qp(verbs.RC), s.far.qp(verbs.RC)
	vt.Check(verbs.Connect(qp, peer))
	for _, size := range []int{37, 5000, 370_000, longest} {
		for _, op := range []verbs.Op{verbs.Write, verbs.Read, verbs.Send} {
			each(fmt.Sprintf("%v of %d bytes", op, size), min(10_000, 3*longest/size), func(int) {
				if op == verbs.Send {
					vt.Check(peer.PostRecv(verbs.RecvWR{Local: to.SGE(0, size)}))
				}
				vt.Check(qp.PostSend(verbs.SendWR{Op: op, Local: from.SGE(0, size), Remote: to.Remote(0)}))
				if vt.Must(s.near.cq.Next(s.b.Context())); op == verbs.Send {
					vt.Must(s.far.cq.Next(s.b.Context()))
				}
			})
		}
	}
}

func (s *goSurvey) connections() {
	ctx, server, last := s.b.Context(), s.far.Host(), len(s.ends)-1
	makeAndClose("cm.Listen", s.n, func(int) *cm.Listener { return vt.Must(cm.Listen(s.far.Device, "tcp", ":0")) })
	listener := vt.Must(cm.Listen(s.far.Device, "tcp", ":1"))
	go func() {
		for r, err := listener.Next(ctx); err == nil; r, err = listener.Next(ctx) {
			_, _ = r.Accept(ctx, s.far.qp(verbs.RC), cm.Params{}) // Dial reports a failure
		}
	}()
	dial := func(e *surveyEnd) *cm.Conn {
		return vt.Must(cm.Dial(ctx, e.qp(verbs.RC), "tcp", server+":1", cm.Params{}))
	}
	makeAndClose("cm.Dial, from one host", s.n, func(int) *cm.Conn { return dial(s.near) })
	makeAndClose("cm.Dial, from each host", last, func(i int) *cm.Conn { return dial(s.ends[i]) })
	makeAndClose("cm.Join, by each host", last, func(i int) *cm.Group {
		return vt.Must(cm.Join(ctx, s.ends[i].qp(verbs.UD), "239.1.1.1", cm.JoinOptions{}))
	})
	makeAndClose("cm.Join, of a new group", min(s.n/10, 500), func(i int) *cm.Group {
		return vt.Must(cm.Join(ctx, s.near.qp(verbs.UD), fmt.Sprintf("239.2.%d.%d", i>>8, i&255), cm.JoinOptions{}))
	})
	streams := vt.Must(sdp.Listen(s.far.Device, ":2"))
	makeAndClose("sdp.Dial and Accept", s.n/10, func(int) io.Closer {
		defer func() { vt.Must(streams.Accept()) }()
		return vt.Must(sdp.Dial(ctx, s.near.Device, server+":2"))
	})
	sink := vt.Must(rds.Listen(s.far.Device, ":3"))
	makeAndClose("rds.Listen and a datagram, on each host", min(last, 1000), func(i int) io.Closer {
		c := vt.Must(rds.Listen(s.ends[i].Device, ":3"))
		vt.Must(c.WriteTo([]byte{1}, sink.LocalAddr()))
		_, _, err := sink.Receive()
		vt.Check(err)
		return c
	})
}

func (s *goSurvey) changes() {
	ctx, f, some := s.b.Context(), s.f, slices.Clone(s.hosts[10:20])
	each("Counters", len(s.hosts), func(i int) { vt.Must(f.Counters(s.hosts[i])) })
	each("Inject and Remove", len(some), func(i int) { vt.Must(f.Inject(softib.Fault{Harm: softib.Drop}, some[i])).Remove() })
	each("AddGuest", len(some), func(i int) { vt.Check(f.AddGuest(ctx, topology.Guest{Name: fmt.Sprint("vm", i), At: some[i]})) })
	each("LinkDown", len(some), func(i int) { vt.Check(f.LinkDown(ctx, some[i])) })
	each("LinkUp", len(some), func(i int) { vt.Check(f.LinkUp(ctx, some[i])) })
	each("Why", 1, func(int) { f.Why() })
	each("Save", 1, func(int) { vt.Check(f.Save(io.Discard)) })
}
