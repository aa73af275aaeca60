package manager_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

// The halves of small, once the seam is cut. Each has its own manager, so their LIDs overlap.
var (
	halves = [2][]string{{"leaf1", "spine1", "node1", "node2"}, {"leaf2", "spine2", "node3", "node4"}}
	seam   = []string{"leaf1:4", "leaf2:3"}
)

func startHalves(t *testing.T, text string) *site {
	t.Helper()
	s := startWith(t, parse(t, small+text), cluster.Options{NoManager: true, Engine: fabric.Options{Timed: true}})
	for _, port := range seam {
		s.cut(port, true)
	}
	return s
}

// launch starts a manager, and does not wait for it.
func (s *site) launch(at string, priority uint8) {
	s.Do(func() {
		_, err := s.StartManager(topology.Manager{At: at, Priority: &priority})
		must(s.t, err)
	})
}

func (s *site) cable(port string) *link.Cable {
	ends, err := s.Index.Ports(port)
	must(s.t, err)
	return s.Port(ends[0]).Cable()
}

// lose drops a share of the chosen SMPs on every cable, until stop is called.
func (s *site) lose(chance float64, seed uint64, chosen func(mad.MAD) bool) (stop func()) {
	fault := &link.Fault{Action: link.Lose, Chance: chance, Seed: seed, Match: func(h *wire.Header, payload []byte) bool {
		return h.VL == wire.VL15 && len(payload) == mad.Size && chosen(payload)
	}}
	everywhere := func(f func(*link.Port, *link.Fault)) {
		s.Do(func() {
			for _, c := range s.Cables {
				f(c.A, fault)
				f(c.B, fault)
			}
		})
	}
	everywhere((*link.Port).AddFault)
	return func() { everywhere((*link.Port).RemoveFault) }
}

func isTrap(m mad.MAD) bool { return m.Method() == mad.MethodTrap }

// expectOneSubnet requires that the highest manager runs all of the fabric, and the rest stand by it.
func (s *site) expectOneSubnet() {
	s.t.Helper()
	s.RunUntil(s.Clock.Now()+clock.Second, func() bool { return s.master().Settled() })
	master := s.master().Status()
	for _, m := range s.Managers() {
		if other := m.Status(); m != s.master() {
			equal(s.t, "whom "+m.Name()+" stands by", other.Master, master.GUID)
			equal(s.t, m.Name()+" has the master's state", other.Replicated, true)
			equal(s.t, m.Name()+" ranks lower", cmp.Or(cmp.Compare(other.Priority, master.Priority), cmp.Compare(master.GUID, other.GUID)), -1)
		}
	}
	s.verify()
	for _, c := range s.Cables {
		if c.A.State != link.Active || c.B.State != link.Active {
			s.t.Fatalf("the cable at %v is %v and %v", c.A.Place(), c.A.State, c.B.State)
		}
	}
	s.expectHearers("node1", s.join(1, "node1", "node2", "node4"), "node2", "node4")
}

// The higher master's sweep clears the flag by which the lower one's switch tells of the new cable.
func TestALowerMasterThatGetsNoTrapHandsOver(t *testing.T) {
	s := startHalves(t, "")
	s.startManager("leaf1", 7)
	s.startManager("node4", 2)
	s.lose(1, 0, isTrap)
	s.Do(func() { s.cable(seam[0]).SetCut(false); s.cable(seam[1]).SetCut(false) })
	s.pass(2 * clock.Second)
	s.expectOneSubnet()
}

// A switch that has no manager's LID yet sends no trap, so none need be lost.
func TestACableThatComesUpDuringAFirstSweep(t *testing.T) {
	for wait := clock.Time(0); wait < 10*clock.Millisecond; wait += 500 * clock.Microsecond {
		t.Run(fmt.Sprint(wait), func(t *testing.T) {
			s := startHalves(t, "")
			s.startManager("leaf1", 7)
			// A slow host draws the sweep out, so that the higher master comes to the switch meanwhile.
			s.Do(func() { s.end("node3").AddFault(&link.Fault{Action: link.Delay, Delay: clock.Millisecond}) })
			s.launch("leaf2", 2)
			s.pass(wait)
			s.Do(func() { s.cable(seam[0]).SetCut(false); s.cable(seam[1]).SetCut(false) })
			s.pass(2 * clock.Second)
			s.expectOneSubnet()
		})
	}
}

// Managers start and cables come up in any order, from within one sweep to seconds apart.
func TestMastersThatMeetEndAsOne(t *testing.T) {
	seeds := uint64(200)
	if os.Getenv("SOFTIB_LONG") != "" {
		seeds = 2000
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { mergeAtRandom(t, seed) })
	}
}

func mergeAtRandom(t *testing.T, seed uint64) {
	rng, text := rand.New(rand.NewPCG(seed, 1)), ""
	// With no trap at all, only a periodic sweep can find a cable.
	deaf := rng.IntN(3) == 0
	if deaf {
		text = "subnet: {sweep: 3s}"
	}
	s := startHalves(t, text)
	if deaf {
		s.lose(1, seed, isTrap)
	}
	var steps []func()
	for _, half := range halves {
		for _, i := range rng.Perm(len(half))[:1+rng.IntN(2)] {
			steps = append(steps, func() { s.launch(half[i], uint8(rng.IntN(3))) })
		}
	}
	for _, port := range seam {
		steps = append(steps, func() { s.Do(func() { s.cable(port).SetCut(false) }) })
	}
	stop := func() {}
	if chosen := []func(mad.MAD) bool{
		nil,
		func(mad.MAD) bool { return true },
		func(m mad.MAD) bool { return m.Attr() == mad.AttrSMInfo },
		func(m mad.MAD) bool { return m.Attr() == mad.AttrSMInfo && m.Method() == mad.MethodGetResp },
		func(m mad.MAD) bool { return m.Attr() == mad.AttrSMInfo && m.Modifier() == mad.SMHandover },
	}[rng.IntN(5)]; chosen != nil {
		steps = slices.Insert(steps, rng.IntN(len(steps)), func() { stop = s.lose([]float64{0.1, 0.4, 1}[rng.IntN(3)], seed, chosen) })
	}
	if rng.IntN(2) == 0 {
		rng.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	}
	gaps := []clock.Time{20 * clock.Microsecond, 200 * clock.Microsecond, 200 * clock.Millisecond, 3 * clock.Second}
	for _, step := range steps {
		step()
		s.pass(clock.Time(rng.Int64N(int64(gaps[rng.IntN(len(gaps))]))))
	}
	s.pass(clock.Time(rng.Int64N(int64(2 * clock.Second))))
	stop()
	s.pass(30 * clock.Second)
	s.expectOneSubnet()
}
