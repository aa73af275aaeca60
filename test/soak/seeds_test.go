package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// A world is one random fabric, with two managers.
type world struct {
	*testing.T
	*cluster.Cluster
	rng   *rand.Rand
	file  string
	story []string
	ports map[*link.Port]*node.Port
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func randomFabric(rng *rand.Rand) string {
	between := func(low, high int) int { return low + rng.IntN(high-low+1) }
	switch rng.IntN(5) {
	case 0:
		return fmt.Sprintf("leaf-spine: {leaves: %d, spines: %d, hosts-per-leaf: %d}", between(2, 5), between(1, 3), between(1, 3))
	case 1:
		return "fat-tree: {ports: 4, levels: 3}"
	case 2:
		return fmt.Sprintf("torus: {size: [%d, %d], hosts-per-switch: 1}", between(3, 4), between(3, 4))
	case 3:
		return fmt.Sprintf("dragonfly: {groups: %d, switches-per-group: 2, hosts-per-switch: 1, global-links: 2}", between(3, 5))
	}
	n := between(2, 9)
	var links []string
	for i := 1; i <= n; i++ {
		links = append(links, fmt.Sprintf("h%d s%d", i, i))
		for range min(i-1, between(1, 3)) {
			links = append(links, fmt.Sprintf("s%d s%d 4x%s", i, between(1, i-1), []string{"SDR", "QDR", "EDR"}[rng.IntN(3)]))
		}
	}
	return fmt.Sprintf("switches: [\"s[1-%d]\"]\nhosts: [\"h[1-%d]\"]\nlinks: [%s]", n, n, strings.Join(links, ", "))
}

func newWorld(t *testing.T, seed uint64, live bool) *world {
	w := &world{T: t, rng: link.NewRand(seed)}
	w.file = fmt.Sprintf("version: 1\nsubnet: {lmc: %d}\n%s\n", w.rng.IntN(4)/3, randomFabric(w.rng))
	top := must(topology.Parse("random", []byte(w.file)))
	hosts := top.Hosts()
	w.Cluster = must(cluster.Start(t.Context(), top, cluster.Options{
		Engine:   fabric.Options{Virtual: !live, Seed: seed, Timed: !live && seed%3 == 0},
		Managers: []topology.Manager{{At: hosts[0].Name}, {At: hosts[len(hosts)-1].Name}},
	}))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s%s\n%v", w.file, strings.Join(w.story, "\n"), w.Why.Events())
		}
		_ = w.Close() // it keeps no files
	})
	w.ports = map[*link.Port]*node.Port{}
	for _, n := range w.Nodes {
		for _, p := range n.Common().Ports[1:] {
			w.ports[&p.Port] = p
		}
	}
	w.pass(5 * clock.Second)
	return w
}

// pass lets time go by. A live world is in a synctest bubble, so once all its goroutines
// wait, the test may read the fabric without the lock.
func (w *world) pass(span clock.Time) {
	if w.IsVirtual() {
		w.RunUntil(w.Clock.Now()+span, nil)
		return
	}
	time.Sleep(span.Duration())
	synctest.Wait()
}

// within reports whether a condition comes true within a second.
func (w *world) within(met func() bool) bool {
	for range 1000 {
		if met() {
			return true
		}
		w.pass(clock.Millisecond)
	}
	return false
}

func (w *world) port(h topology.Host) *node.Port { return w.Adapter(h.Adapters[0]).Ports[1] }

// calm checks that without a fault nothing is lost, and all credits come back.
func (w *world) calm(hosts []topology.Host) {
	dropped := w.Dropped
	if failed := w.traffic(hosts, clock.Microsecond, func() {}); failed > 0 || w.Dropped != dropped {
		w.Fatalf("with no fault, %d flows failed and %d packets were dropped", failed, w.Dropped-dropped)
	}
	if !w.within(func() bool { return w.Trains() == 0 && !w.owed() }) {
		w.Fatalf("%d trains are left, and credits are owed: %v", w.Trains(), w.owed())
	}
}

func (w *world) owed() bool {
	return slices.ContainsFunc(w.Cables, func(c *link.Cable) bool {
		for vl := range wire.VL15 {
			if c.A.Owed(vl) != 0 || c.B.Owed(vl) != 0 {
				return true
			}
		}
		return false
	})
}

// strike makes one random fault, and returns what mends it.
func (w *world) strike(noise bool) (what string, mend func()) {
	cable, n := w.Cables[w.rng.IntN(len(w.Cables))], w.Nodes[w.rng.IntN(len(w.Nodes))].Common()
	switch masters := w.Masters(); {
	case w.rng.IntN(5) == 0 && len(masters) > 0:
		m := masters[0]
		m.Stop()
		return "stop the manager at " + m.Name(), func() {
			if !m.Running() {
				must(w.StartManager(topology.Manager{At: m.Name()}))
			}
		}
	case w.rng.IntN(4) == 0:
		n.SetPower(false)
		return "turn off " + n.Info.Name, func() { n.SetPower(true) }
	case noise && w.rng.IntN(3) == 0:
		cable.SetBitErrorRate(1e-6)
		return fmt.Sprint("add noise at ", cable.A.Place()), func() { cable.SetBitErrorRate(0) }
	}
	cable.SetCut(true)
	return fmt.Sprint("cut ", cable.A.Place()), func() { cable.SetCut(false) }
}

func (w *world) storm(span clock.Time) {
	at := func(when clock.Time, fn func()) { w.Clock.After(&clock.Timer{Fire: fn}, when) }
	w.Enter()
	defer w.Leave()
	for range 1 + w.rng.IntN(6) {
		at(clock.Time(w.rng.Int64N(int64(span))), func() {
			what, mend := w.strike(true)
			w.story = append(w.story, fmt.Sprint(w.Clock.Now(), ": ", what))
			at(clock.Time(w.rng.Int64N(int64(6*clock.Second)>>(w.rng.IntN(3)*w.rng.IntN(9)))), func() {
				w.story = append(w.story, fmt.Sprint(w.Clock.Now(), ": undo ", what))
				mend()
			})
		})
	}
}

// islands returns the hosts that working cables join, for each group that has a running manager.
func (w *world) islands() (found [][]topology.Host) {
	seen := map[*node.Base]bool{}
	for _, m := range w.Managers() {
		var hosts []topology.Host
		var visit func(n *node.Base)
		visit = func(n *node.Base) {
			if seen[n] {
				return
			}
			seen[n] = true
			if i := slices.IndexFunc(w.Hosts(), func(h topology.Host) bool { return h.Name == n.Info.Host }); i >= 0 {
				hosts = append(hosts, w.Hosts()[i])
			}
			for _, p := range n.Ports[1:] {
				if p.State != link.Down {
					visit(w.ports[p.Peer()].Node)
				}
			}
		}
		if m.Running() {
			visit(w.Port(m.At).Node)
		}
		if len(hosts) > 1 {
			found = append(found, hosts)
		}
	}
	return found
}

// converged checks that the hosts have one master, and follows the switches' own tables to each of their LIDs.
func (w *world) converged(hosts []topology.Host) {
	masters := slices.DeleteFunc(w.Masters(), func(m *cluster.Manager) bool {
		return !slices.ContainsFunc(hosts, func(h topology.Host) bool { return w.port(h) == w.Port(m.At) })
	})
	if len(masters) != 1 {
		w.Fatalf("there are %d masters", len(masters))
	}
	for _, to := range hosts {
		goal := w.port(to)
		if want := w.Port(masters[0].At).LID; goal.SMLID != want {
			w.Fatalf("%s takes LID %d for the master's, which is %d", to.Name, goal.SMLID, want)
		}
		for _, from := range hosts {
			for offset := range wire.LID(1) << goal.LMC {
				if !w.leads(w.port(from), goal, goal.LID+offset) {
					w.Fatalf("there is no route from %s to LID %d of %s", from.Name, goal.LID+offset, to.Name)
				}
			}
		}
	}
}

func (w *world) leads(out, goal *node.Port, lid wire.LID) bool {
	for hops := 0; out != goal; hops++ {
		if out == nil || out.State != link.Active || hops > len(w.Nodes) {
			return false
		}
		out = w.ports[out.Peer()]
		if s, ok := out.Node.Self.(interface{ Route(wire.LID) uint8 }); ok {
			out = out.Node.Port(int(s.Route(lid)))
		}
	}
	return true
}

// settle gives the managers time, and then checks each island. It returns how many hosts they have.
func (w *world) settle() (served int) {
	w.pass(30 * clock.Second)
	for _, hosts := range w.islands() {
		w.converged(hosts)
		w.calm(hosts)
		served += len(hosts)
	}
	return served
}

func (w *world) whole() {
	if served := w.settle(); served != len(w.Hosts()) || len(w.islands()) != 1 {
		w.Fatalf("with no fault, only %d of %d hosts are served", served, len(w.Hosts()))
	}
}

// cripple leaves faults in place until the fabric has got over them. A stopped master stays
// away, so that the standby has to take over.
func (w *world) cripple() {
	var mends []func()
	for range 1 + w.rng.IntN(3) {
		w.Enter()
		what, mend := w.strike(false)
		w.Leave()
		w.story, mends = append(w.story, fmt.Sprint(w.Clock.Now(), ": for long, ", what)), append(mends, mend)
	}
	w.settle()
	w.story = append(w.story, fmt.Sprint(w.Clock.Now(), ": undo all"))
	for _, mend := range mends {
		w.Do(mend)
	}
}

func play(t *testing.T, seed uint64, live bool) (failed int, outcome string) {
	w := newWorld(t, seed, live)
	w.converged(w.Hosts())
	w.calm(w.Hosts())
	span := 2 * clock.Second >> w.rng.IntN(16)
	failed = w.traffic(w.Hosts(), span, func() { w.storm(span) })
	w.whole()
	w.cripple()
	w.whole()
	for _, c := range w.Cables {
		outcome += fmt.Sprint(c.A.Counters)
	}
	return failed, outcome + fmt.Sprint(w.Why.Events())
}

func seedCount() uint64 {
	if seeds, err := strconv.ParseUint(os.Getenv("SOFTIB_SEEDS"), 10, 64); err == nil {
		return seeds
	}
	return 120
}

// TestLiveScheduler plays seeds on the live driver, with its callers, alarm and copy worker on real
// threads. Only the wall clock is synctest's. The threads' order differs from run to run.
func TestLiveScheduler(t *testing.T) {
	const virtualSeedsForEach = 20
	for seed := range seedCount() / virtualSeedsForEach {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel() // much of its time goes to waiting for an idle copy worker to end
			synctest.Test(t, func(t *testing.T) { play(t, seed, true) })
		})
	}
}

func TestSeeds(t *testing.T) {
	for seed := range seedCount() {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { play(t, seed, false) })
	}
}

func TestASeedReplays(t *testing.T) {
	harmed := 0
	for seed := range uint64(20) {
		failed, first := play(t, seed, false)
		if _, second := play(t, seed, false); first != second {
			t.Errorf("seed %d gave two outcomes", seed)
		}
		harmed += failed
	}
	if harmed == 0 {
		t.Error("no fault broke any flow, so the faults test nothing")
	}
}
