package manager_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/topology"
)

func TestBringUp(t *testing.T) {
	for name, text := range map[string]string{
		"leaf-spine":   small,
		"on a host":    small + "managers: [node3]",
		"on a spine":   small + "managers: [spine2]",
		"LMC":          small + "subnet: {lmc: 3}",
		"M_Key":        small + "keys: {m-key: 0x55, protection: 2}",
		"back to back": "hosts: [a, b]\nlinks: [a b]",
		"one switch":   "leaf-spine: {leaves: 1, spines: 0, hosts-per-leaf: 70}",
		"fat tree":     "fat-tree: {ports: 6}",
		"ring":         "torus: {size: [7]}",
		"torus":        "torus: {size: [5, 5]}\nrouting: dor",
	} {
		for _, timed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", timed ", timed), func(t *testing.T) {
				s := startWith(t, parse(t, text), cluster.Options{Engine: fabric.Options{Timed: timed}})
				s.verify()
				s.pass(clock.Second)
				equal(t, "an idle fabric's next timer", s.Clock.Next(), clock.Never)
				equal(t, "events", fmt.Sprint(s.Why.Events()), "[]")
			})
		}
	}
}

func TestARerouteSendsOnlyWhatChanged(t *testing.T) {
	s := start(t, "fat-tree: {ports: 8}")
	before, lids := s.tables(), s.lids()
	s.cut("leaf5:5", true)
	s.verify()
	after, changed := s.tables(), map[int]bool{}
	width := len(before) / s.Topology.Count(topology.Switch)
	for i := range before {
		if before[i] != after[i] {
			changed[i/width*1000+i%width/mad.LinearBlockSize] = true
		}
	}
	last := s.master().Status().Last
	equal(t, "blocks sent", last.Blocks, len(changed))
	// One for each switch, and the ports of the two that lost the link.
	if limit := s.Topology.Count(topology.Switch) + 2*11 + 1; len(changed) == 0 || last.SMPs-last.Blocks > limit {
		t.Errorf("%d blocks changed, and %d other SMPs were sent; want at most %d", len(changed), last.SMPs-last.Blocks, limit)
	}
	s.cut("node7", true)
	s.cut("node2", true)
	s.cut("node7", false)
	s.cut("node2", false)
	s.verify()
	equal(t, "LIDs are kept", maps.Equal(s.lids(), lids), true)
}

// Links and switches go and come at random, and often cut the fabric in two.
func TestEachEngineRoutesAllThatItCanReach(t *testing.T) {
	for engine, shape := range map[string]string{
		"auto": "fat-tree: {ports: 4}", "fattree": "fat-tree: {ports: 4}", "minhop": "torus: {size: [6]}",
		"updown": "torus: {size: [3, 4]}", "lanes": "torus: {size: [5, 3]}", "dor": "torus: {size: [4, 4]}",
	} {
		t.Run(engine, func(t *testing.T) {
			s := start(t, shape+"\nrouting: "+engine)
			rng := rand.New(rand.NewPCG(1, 2))
			var undo []func()
			for range 150 {
				s.change(func() { undo = harm(s, rng, undo) })
				s.verify()
				if report := routing.Check(s.master().Routes()); report.CreditLoop != "" {
					t.Fatal(report.CreditLoop)
				}
			}
		})
	}
}

// harm makes or mends up to three faults at once.
func harm(s *site, rng *rand.Rand, undo []func()) []func() {
	for range 1 + rng.IntN(3) {
		switch n := s.Nodes[rng.IntN(len(s.Nodes))].Common(); {
		case rng.IntN(8) < len(undo):
			i := rng.IntN(len(undo))
			undo[i]()
			undo = slices.Delete(undo, i, i+1)
		case rng.IntN(4) == 0:
			n.SetPower(false)
			undo = append(undo, func() { n.SetPower(true) })
		default:
			c := s.Cables[rng.IntN(len(s.Cables))]
			c.SetCut(true)
			undo = append(undo, func() { c.SetCut(false) })
		}
	}
	return undo
}

func TestTheManagerLeavesASwitchThatIsRemoved(t *testing.T) {
	s := start(t, small)
	mlid, lids := s.join(1, "node1", "node3", "node4"), s.lids()
	leaf := s.end("leaf1").Node
	s.change(func() { leaf.SetPower(false) })
	equal(t, "the master", s.master().Name(), "leaf2")
	s.verify()
	s.expectHearers("node3", mlid, "node4")
	s.change(func() { leaf.SetPower(true) })
	s.verify()

	s.join(1, "node1", "node2")
	s.Do(func() {
		for _, p := range s.end("leaf2").Node.Ports[1:] {
			p.Cable().SetCut(true)
		}
	})
	s.pass(clock.Millisecond)
	equal(t, "the master, once leaf2 has no link", s.master().Name(), "leaf1")
	s.expectHearers("node1", mlid, "node2")
	s.cut("leaf2", false)
	s.verify()
	equal(t, "LIDs are kept", maps.Equal(s.lids(), lids), true)
}

func TestClientsThatWereCutOffAreAskedToJoinAgain(t *testing.T) {
	s := start(t, small)
	near, far := s.reregistrations("node2"), s.reregistrations("node3")
	s.cut("leaf2:3", true)
	s.cut("leaf2:4", true)
	s.cut("leaf2:3", false)
	s.verify()
	equal(t, "requests to the near and the far host", fmt.Sprint(*near, *far), "0 1")
}

func TestAManagerStopsAndStartsWithItsNode(t *testing.T) {
	s := start(t, small+"managers: [{at: spine1, priority: 5}, spine2]")
	mlid, spine := s.join(1, "node1", "node3"), s.end("spine1").Node
	s.change(func() { spine.SetPower(false) })
	s.awaitMaster()
	equal(t, "the master", s.master().Name(), "spine2")
	s.verify()
	s.expectHearers("node1", mlid, "node3")
	s.change(func() { spine.SetPower(true) })
	equal(t, "the master", s.master().Name(), "spine1")
	s.verify()
	s.expectHearers("node1", mlid, "node3")
}

func TestAManagerOnAHostOutlastsItsCable(t *testing.T) {
	s := start(t, small+"managers: [node1]")
	mlid := s.join(1, "node2", "node3")
	s.cut("node1", true)
	equal(t, "its problem", s.status("node1").Last.Problem, "the manager's own port is down")
	s.Do(func() { s.end("node1").Cable().SetCut(false) })
	s.pass(2 * clock.Second)
	s.verify()
	s.expectHearers("node2", mlid, "node3")
}

func TestLostSMPsAreMadeUpFor(t *testing.T) {
	for seed := range uint64(10) {
		s := startWith(t, parse(t, small), cluster.Options{NoManager: true})
		fault := &link.Fault{Action: link.Lose, Chance: 0.15, Seed: seed}
		s.Do(func() {
			for _, c := range s.Cables {
				c.A.AddFault(fault)
				c.B.AddFault(fault)
			}
		})
		s.startManager("node1", 0)
		s.pass(20 * clock.Second)
		if fault.Limit = fault.Hits; fault.Hits < 20 {
			t.Fatalf("only %d packets were lost", fault.Hits)
		}
		s.pass(30 * clock.Second)
		s.verify()
		equal(t, "the next timer", s.Clock.Next(), clock.Never)
	}
}

func TestASilentNodeIsNamedAndLeftOut(t *testing.T) {
	s := startWith(t, parse(t, small), cluster.Options{NoManager: true})
	fault := &link.Fault{Action: link.Lose}
	s.Do(func() { s.end("node4").AddFault(fault) })
	s.startManager("leaf1", 0)
	s.pass(2 * clock.Second)
	const want = "the node behind leaf2 port 2 did not answer Get(NodeInfo)"
	if events := fmt.Sprint(s.Why.Events()); !strings.Contains(events, want) {
		t.Errorf("got %s, want %s", events, want)
	}
	_, status := s.path("node1", "node3", 0, mad.PathRecord{})
	must(t, status.Err())
	s.Do(func() { s.end("node4").RemoveFault(fault) })
	s.pass(15 * clock.Second)
	s.verify()
}

func TestDrain(t *testing.T) {
	s := start(t, small+"managers: [{at: leaf1, priority: 2}, leaf2]")
	spine := s.end("spine1").Node.Info.GUID
	crossings := func() (n int) {
		for _, from := range s.Hosts() {
			for _, to := range s.Hosts() {
				if through, _ := s.route(s.end(from.Name), s.end(to.Name).LID); slices.Contains(through, "spine1") {
					n++
				}
			}
		}
		return n
	}
	equal(t, "routes through spine1", crossings(), 4)
	mlid := s.join(1, "node1", "node3")
	s.change(func() { s.master().Follow(manager.Changes{Drained: []wire.GUID{spine}}) })
	s.verify()
	equal(t, "routes through spine1, drained", crossings(), 0)
	equal(t, "its multicast ports", s.Switch(s.nodeIndex("spine1")).Members(mlid)[0], 0)
	s.expectHearers("node1", mlid, "node3")
	s.failOver()
	equal(t, "routes through spine1, after a failover", crossings(), 0)
	s.change(func() { s.master().Follow(manager.Changes{}) })
	equal(t, "routes through spine1, undrained", crossings(), 4)
}

func (s *site) nodeIndex(name string) int {
	i, err := s.Index.Node(name)
	must(s.t, err)
	return i
}

func TestANewDescriptionAndRateAreNoticed(t *testing.T) {
	s := start(t, small)
	s.change(func() {
		agent.Of(s.end("node3").Node).SetDescription("renamed")
		s.end("node3").Cable().SetLimit(topology.Rate{Width: 1, Speed: topology.DDR})
	})
	s.verify()
	records := table(s, "node1", mad.AttrNodeRecord, 1, mad.NodeRecord{LID: s.end("node3").LID}, 0)
	equal(t, "description", records[0].Description.String(), "renamed")
	path, _ := s.path("node1", "node3", 0, mad.PathRecord{})
	equal(t, "Mb/s", path.Rate.Mbps(), 5000)
}

func TestTheSameFabricGetsTheSameSMPs(t *testing.T) {
	run := func() string {
		s := startWith(t, parse(t, "fat-tree: {ports: 4}\nmanagers: [node1, node9]"), cluster.Options{Engine: fabric.Options{Timed: true}})
		s.join(1, "node1", "node7", "node16")
		s.cut("leaf2:3", true)
		return fmt.Sprint(s.Clock.Now(), fmt.Sprintf("%d", s.tables()), s.lids(), s.master().Status().Last)
	}
	equal(t, "a second run", run(), run())
}
