package madport_test

import (
	"slices"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/node/madtest"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

const runLength = 5

// askPorts sends one run that reads the PortInfo of ports 0 to 4 at the end of a path. It returns the SMPs as Done finds them.
func askPorts(t *testing.T, n *madtest.Net, path ...byte) (smps []mad.MAD) {
	c := &madport.Call{Timeout: time.Second, Retries: 1}
	c.Done = func(*madport.Call, *madport.Message) { smps = slices.AppendSeq(smps, slices.Chunk(c.MAD, mad.Size)) }
	for port := range uint32(runLength) {
		m := mad.New(mad.ClassSMDirected, mad.MethodGet, mad.AttrPortInfo, port)
		m.SetPath(path)
		c.MAD = append(c.MAD, m...)
	}
	if err := n.Register(n.A, madport.Registration{}).StartRun(c); err != nil {
		t.Fatal(err)
	}
	if n.Run(time.Minute); len(smps) != runLength || n.Env.Trains() != 0 {
		t.Fatalf("Done saw %d SMPs, and %d trains are left", len(smps), n.Env.Trains())
	}
	return smps
}

func TestARunIsAnsweredLikeSingleSMPs(t *testing.T) {
	lose := func(skip int) *link.Fault { return &link.Fault{Action: link.Lose, Skip: skip, Limit: 1} }
	for name, c := range map[string]struct {
		request, response *link.Fault
		sent              uint64
	}{
		"whole":            {sent: runLength},
		"a lost request":   {request: lose(0), sent: runLength + 1},
		"a lost response":  {response: lose(3), sent: runLength + 1},
		"doubled requests": {request: &link.Fault{Action: link.Duplicate}, sent: runLength},
	} {
		n := madtest.New(t)
		if c.request != nil {
			n.A.AddFault(c.request)
		} else if c.response != nil {
			n.A.Peer().AddFault(c.response)
		}
		smps := askPorts(t, n, 1, 2)
		if sent := n.A.Counters[link.XmitPackets]; sent != c.sent {
			t.Errorf("%s: %d packets were sent", name, sent)
		}
		for port, got := range smps {
			single := mad.New(mad.ClassSMDirected, mad.MethodGet, mad.AttrPortInfo, uint32(port))
			single.SetPath([]byte{1, 2})
			want := madtest.New(t).Ask(0, single)
			if want.SetTID(got.TID()); !slices.Equal(got[8:], want[8:]) || !got.IsResponse() || got.Status() != want.Status() {
				t.Errorf("%s: port %d has the response\n% x, and alone\n% x", name, port, got, want)
			}
		}
	}
}

func TestATapSeesEachSMPOfARun(t *testing.T) {
	n, tids := madtest.New(t), map[uint64]int{}
	n.A.Peer().AddTap(&link.Tap{See: func(_ clock.Time, _ link.Direction, packet []byte) {
		const headers = 8 + 12 + 8 // LRH, BTH and DETH
		if opcode := wire.Opcode(packet[8]); opcode != wire.UD|wire.SendOnly {
			t.Errorf("a packet has the opcode %v", opcode)
		}
		tids[mad.MAD(packet[headers:]).TID()]++
	}})
	for _, m := range askPorts(t, n, 1, 2) {
		if tids[m.TID()] != 2 {
			t.Errorf("the tap saw transaction %#x %d times", m.TID(), tids[m.TID()])
		}
	}
}

func TestARunWithNoWayKeepsItsRequests(t *testing.T) {
	for _, path := range [][]byte{{1, 7}, {1, 21}, {1, 2, 4, 1}} {
		n := madtest.New(t)
		if smps := askPorts(t, n, path...); slices.ContainsFunc(smps, mad.MAD.IsResponse) || len(n.Env.Why.Events()) == 0 {
			t.Errorf("path %v: there is a response, or no cause", path)
		}
	}
}
