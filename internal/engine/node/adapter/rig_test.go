package adapter_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// A rig is two hosts, three switches apart, with no manager. Port 1 of a has LIDs 4
// to 7, port 1 of b 8 to 11, and their second ports, on a switch of their own, 12 and 16 on.
type rig struct {
	testing.TB
	*fabric.Fabric
	a, b *host
}

const (
	groupLID  = wire.MinMulticastLID
	base      = 0x10000
	allAccess = LocalWrite | RemoteWrite | RemoteRead | RemoteAtomic | MWBind | FlushGlobal
	testQKey  = 0x1111
)

const rigFile = `
Hca 2 "a dev"
[1] "s1"[1]
[2] "s4"[1]

Hca 2 "b dev"
[1] "s3"[2]
[2] "s4"[2]

Switch 2 "s1"
[1] "a dev"[1]
[2] "s2"[1]

Switch 2 "s2"
[1] "s1"[2]
[2] "s3"[1]

Switch 2 "s3"
[1] "s2"[2]
[2] "b dev"[1]

Switch 2 "s4"
[1] "a dev"[2]
[2] "b dev"[2]
`

func newRig(tb testing.TB, o fabric.Options, memory int) *rig {
	top, err := topology.Parse("rig", []byte(rigFile))
	if err != nil {
		tb.Fatal(err)
	}
	r := &rig{TB: tb, Fabric: fabric.New(top, o)}
	tb.Cleanup(r.Close)
	var hosts []*host
	for i, n := range r.Nodes {
		n.Common().Management = nil
		if s := r.Switch(i); s != nil {
			s.LinearTop = 19
			s.SetRoutes(4, []uint8{1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 1, 1, 2, 2, 2, 2})
			s.SetMembers(groupLID, switches.PortSet{1<<1 | 1<<2})
			continue
		}
		a := r.Adapter(i)
		for _, p := range a.Ports[1:] {
			p.LID, p.LMC = wire.LID(4*len(hosts)+8*p.Number-4), 2
		}
		h := &host{rig: r, Adapter: a, mem: make([]byte, memory)}
		h.space = &dma.Bytes{Base: base, Data: h.mem}
		h.pd = must(a.AllocPD())
		h.region = h.register(0, memory, allAccess)
		hosts = append(hosts, h)
	}
	r.a, r.b = hosts[0], hosts[1]
	r.activate()
	return r
}

func virtualRig(tb testing.TB) *rig { return newRig(tb, fabric.Options{Virtual: true}, 1<<20) }

func (r *rig) activate() {
	for _, c := range r.Cables {
		for _, p := range []*link.Port{c.A, c.B} {
			p.Advance(link.Armed)
			p.Advance(link.Active)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// settle runs what takes no time, and pass what happens within a span.
func (r *rig) settle()              { r.Do(func() {}) }
func (r *rig) pass(span clock.Time) { r.RunUntil(r.Clock.Now()+span, nil) }

// explains checks that the log has an event with this text.
func (r *rig) explains(text string) {
	r.Helper()
	if all := fmt.Sprintln(r.Why.Events()); !strings.Contains(all, text) {
		r.Errorf("no event says %q: %s", text, all)
	}
}

// conserved checks that no train is left, and that each lane has all its credits back.
func (r *rig) conserved() {
	r.Helper()
	if n := r.Trains(); n != 0 {
		r.Errorf("%d trains were never freed", n)
	}
	for _, c := range r.Cables {
		for vl := range wire.VL15 {
			if c.A.Owed(vl) != 0 || c.B.Owed(vl) != 0 {
				r.Errorf("%v VL%d is owed %d and %d credits", c.A.Place(), vl, c.A.Owed(vl), c.B.Owed(vl))
			}
		}
	}
}

func (r *rig) same(what string, got, want []byte) {
	r.Helper()
	if !bytes.Equal(got, want) {
		r.Fatalf("%s: the %d bytes differ", what, len(want))
	}
}

type host struct {
	*Adapter
	rig    *rig
	pd     *PD
	mem    []byte
	space  *dma.Bytes
	region *Region
}

func (h *host) register(offset, n int, access Access) *Region {
	addr := uint64(base + offset)
	return must(h.pd.Register(Memory{Space: h.space, Addr: addr, IOVA: addr, Len: uint64(n), Access: access}))
}

func (h *host) sge(offset, n int) []SGE {
	return []SGE{{Addr: uint64(base + offset), Len: uint32(n), LKey: h.region.Key()}}
}

func (h *host) scramble(seed byte) { _, _ = rand.NewChaCha8([32]byte{seed}).Read(h.mem) }

// harm puts a fault on what the host's first port sends.
func (h *host) harm(f *link.Fault) *link.Fault {
	h.Ports[1].AddFault(f)
	return f
}

// An end is a QP with its queues.
type end struct {
	*QP
	host           *host
	sends          sendList
	receives       recvList
	sent, received completionList
	sendCQ, recvCQ *CQ
	events         []EventType
}

type sendList struct {
	list           []SendWR
	taken, retired int
}

func (q *sendList) Next(wr *SendWR) bool {
	if q.taken == len(q.list) {
		return false
	}
	from, sges, data := &q.list[q.taken], wr.SGEs, wr.Data
	sges, data = append(sges, from.SGEs...), append(data, from.Data...)
	*wr = *from
	wr.SGEs, wr.Data = sges, data
	q.taken++
	return true
}

func (q *sendList) Retire() { q.retired++ }
func (q *sendList) Reset()  { *q = sendList{list: q.list[:0]} }

type recvList []RecvWR

func (q *recvList) Take(wr *RecvWR) bool {
	if len(*q) == 0 {
		return false
	}
	wr.ID, wr.SGEs = (*q)[0].ID, append(wr.SGEs, (*q)[0].SGEs...)
	*q = (*q)[1:]
	return true
}

func (q *recvList) Len() int { return len(*q) }
func (q *recvList) Reset()   { *q = nil }

type completionList struct {
	list   []Completion
	limit  int
	onPush func(*Completion)
}

func (q *completionList) Push(c *Completion) bool {
	if q.limit != 0 && len(q.list) == q.limit {
		return false
	}
	if q.list = append(q.list, *c); q.onPush != nil {
		q.onPush(c)
	}
	return true
}

func (h *host) newEnd(c QPConfig) *end {
	e := &end{host: h}
	e.sendCQ, e.recvCQ = must(h.CreateCQ(&e.sent)), must(h.CreateCQ(&e.received))
	c.SendCQ, c.RecvCQ, c.Send, c.Recv, c.SignalAll = e.sendCQ, e.recvCQ, &e.sends, &e.receives, true
	e.QP = must(h.pd.CreateQP(c))
	e.OnEvent = func(event EventType) { e.events = append(e.events, event) }
	return e
}

type modifier interface {
	Modify(*QPAttr, AttrMask) error
}

// connect takes a QP or a context to RTS.
func (r *rig) connect(qp modifier, reliable bool, to *host, dest wire.QPN, tweaks ...func(*QPAttr)) {
	r.Helper()
	attr := QPAttr{
		MTU: wire.MTU1024, Access: allAccess, DestQP: dest, MaxReads: 4, MaxDestReads: 4, MinRNRTimer: 12,
		RetryCount: 7, RNRRetry: 7, SendPSN: wire.PSNMask - 2, RecvPSN: wire.PSNMask - 2,
		Path: Path{Port: 1, Timeout: 10, Address: node.Address{DLID: to.Ports[1].LID}},
	}
	for _, tweak := range tweaks {
		tweak(&attr)
	}
	masks := [...]AttrMask{Init: AttrPKeyIndex | AttrPort | AttrAccess, RTR: AttrAddress | AttrMTU | AttrDestQP | AttrRecvPSN, RTS: AttrSendPSN}
	if reliable {
		masks[RTR] |= AttrMaxDestReads | AttrMinRNRTimer
		masks[RTS] |= AttrTimeout | AttrRetryCount | AttrRNRRetry | AttrMaxReads
	}
	for attr.State = Init; attr.State <= RTS; attr.State++ {
		r.ok(qp.Modify(&attr, masks[attr.State]|AttrState))
	}
}

// pair returns two connected QPs. Their PSNs wrap after three packets.
func (r *rig) pair(kind QPType, tweaks ...func(*QPAttr)) (x, y *end) {
	r.Helper()
	x, y = r.a.newEnd(QPConfig{Type: kind}), r.b.newEnd(QPConfig{Type: kind})
	r.connect(x, kind == RC, r.b, y.Number(), tweaks...)
	r.connect(y, kind == RC, r.a, x.Number(), tweaks...)
	return x, y
}

// datagramEnd returns a QP of a connectionless service, in RTS.
func (h *host) datagramEnd(kind QPType) *end {
	e := h.newEnd(QPConfig{Type: kind})
	e.start()
	return e
}

// start takes a QP of a connectionless service from the reset state to RTS.
func (e *end) start() {
	attr := QPAttr{QKey: testQKey, Access: allAccess, MinRNRTimer: 12, Path: Path{Port: 1}}
	masks := [...]AttrMask{Init: AttrPKeyIndex | AttrPort | AttrQKey, RTS: AttrSendPSN}
	if e.Type() == RD {
		masks[Init] = AttrQKey | AttrAccess | AttrMinRNRTimer
	}
	for attr.State = Init; attr.State <= RTS; attr.State++ {
		e.host.rig.ok(e.Modify(&attr, masks[attr.State]|AttrState))
	}
}

func (e *end) post(wrs ...SendWR) {
	e.host.rig.Do(func() {
		e.sends.list = append(e.sends.list, wrs...)
		e.Doorbell()
	})
}

func (e *end) expect(offset, n int) {
	e.receives = append(e.receives, RecvWR{ID: uint64(offset), SGEs: e.host.sge(offset, n)})
}

func (e *end) setState(s State) {
	e.host.rig.ok(e.Modify(&QPAttr{State: s}, AttrState))
	e.host.rig.settle()
}

// rdma returns a request on n bytes at the same offset of both hosts.
func (r *rig) rdma(op Op, offset, n int) SendWR {
	return SendWR{ID: uint64(offset), Op: op, SGEs: r.a.sge(offset, n), RemoteAddr: uint64(base + offset), RKey: r.b.region.Key()}
}

// drain checks the statuses in a queue, and empties it.
func (r *rig) drain(q *completionList, want ...Status) []Completion {
	r.Helper()
	list := q.list
	q.list = nil
	var got []Status
	for _, c := range list {
		got = append(got, c.Status)
	}
	if !slices.Equal(got, want) {
		r.Fatalf("completions are %v, want %v\n%v", got, want, r.Why.Events())
	}
	return list
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s is %v, want %v", what, got, want)
	}
}
