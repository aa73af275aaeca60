package ops

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/lookup"
)

func (r *rig) link(spec string) lookup.LinkInfo { return r.Find.DescribeLink(&r.port(spec).Port) }

func TestCablesChangeAllOrNone(t *testing.T) {
	r := start(t, small)
	r.refuses(Pull{cables("node1", "node9")}, "node9")
	r.refuses(Pull{cables("leaf1:8")}, "leaf1:8 has no cable")
	r.refuses(Pull{}, "name a node")
	r.do(Pull{cables(" node1 ", "leaf2:3")})
	r.equal("a pulled cable", r.link("node1").Cause, "pulled")
	r.equal("it is after a save", r.reloaded().link("leaf2:3").Cause, "pulled")
	r.do(Plug{cables("leaf1")})
	r.equal("a plugged cable", r.link("node1").State, "Active")

	if err := r.Apply(t.Context(), Pull{cables("node2")}, Power{Nodes: list("nobody")}); err == nil || r.link("node2").State != "Active" {
		t.Errorf("half of a change that failed with %v was made", err)
	}
}

func TestADegradationKeepsWhatItLeavesOut(t *testing.T) {
	r := start(t, small)
	at := cables("node1")
	r.refuses(Degradation{Cables: at}, "give a width")
	r.refuses(Degradation{Cables: at, Width: 3}, "3 is not a width")
	r.refuses(Degradation{Cables: at, Speed: "EDR"}, "runs at 4xQDR at best")
	r.refuses(Degradation{Cables: at, BitErrorRate: new(math.NaN())}, "from 0 to 1")
	r.do(Degradation{Cables: at, BitErrorRate: new(1e-12)}, Degradation{Cables: at, Width: 1}, Degradation{Cables: at, Speed: "ddr"})
	for _, fabric := range []*rig{r, r.reloaded()} {
		r.equal("the rate", fabric.link("node1").Rate, "1xDDR")
		r.equal("the bit-error rate", fabric.link("node1").BitErrorRate, 1e-12)
	}
	r.do(Pull{at}, Repair{at})
	r.equal("a repaired cable that is pulled", r.link("node1").Cause, "pulled")
	r.do(Plug{at})
	r.equal("the rate after a repair", r.link("node1").Rate, "4xQDR")
}

func TestTwoHostsSwapTheirCables(t *testing.T) {
	r := start(t, small+"links: [node4 leaf2 4xDDR]\nguests: [{name: vm, at: node4}]\nmanagers: [spine1, node4]")
	r.refuses(Connection{"node1", "leaf2:2"}, "pull that cable first")
	r.refuses(Connection{"leaf1:7", "leaf1:7"}, "two different ports")
	r.do(Pull{cables("node1", "node4")}, Connection{"node1", "leaf2:2"})
	r.reloaded() // node4 has a guest and a manager, but no cable
	r.do(Connection{"node4", "leaf1:1"})
	r.pass()
	for _, fabric := range []*rig{r, r.reloaded()} {
		r.equal("node1", fabric.link("node1").B+" "+fabric.link("node1").Rate.String(), "leaf2:2 4xDDR")
		r.equal("the guest", fabric.port("vm").State, link.Active)
	}
}

func TestPowerIsSaved(t *testing.T) {
	r := start(t, small)
	r.do(Power{Nodes: list("leaf1", "node4")})
	again := r.reloaded()
	r.equal("node4", again.link("node4").Cause, "no power")
	r.equal("node3, whose manager avoids leaf1", again.link("node3").State, "Active")
	again.do(Power{Nodes: list("leaf1"), On: true})
	r.equal("node1", again.link("node1").State, "Active")
}

func TestAnAddedHostIsInTheFabricForEverything(t *testing.T) {
	r := start(t, small)
	r.refuses(NewHost{"node1", "leaf1"}, "already in use")
	r.refuses(NewHost{"a b", "leaf1"}, "cannot name a host")
	r.refuses(NewHost{"ALL", "leaf1"}, "a set of ports")
	r.refuses(NewHost{"late", "node1"}, "not a switch")
	r.do(NewHost{" late ", "leaf2"}, NewGuest{Name: "vm", At: "late"}, NewManager{At: "late", Priority: new(uint8(9))},
		QoSDocument{Document: Document{YAML: "qos: {rules: [{sources: late, sl: 3}]}"}}, NewTenant{Name: "red", Hosts: list("late")})
	r.pass()
	for _, fabric := range []*rig{r, r.reloaded()} {
		r.equal("the master", fabric.Masters()[0].Name(), "late")
		r.equal("the guest", fabric.port("vm").State, link.Active)
		fabric.hasKeys("late", "ffff 8001")
		h, _ := fabric.Find.Host("late")
		r.equal("its address", h.Address, "127.2.0.1")
	}
	r.refuses(HostRemoval{"late"}, "member of the tenant red")
	r.do(TenantRemoval{"red"})
	r.refuses(HostRemoval{"late"}, "has the guest vm")
	r.do(HostRemoval{"vm"})
	r.refuses(HostRemoval{"late"}, "a subnet manager runs on late")
	r.do(ManagerStop("late"), HostRemoval{"late"})
	r.equal("the rule that had no other source", view(r, GetQoS).YAML, "qos: {}\n")
}

func TestTheNameOfARemovedHostIsFreeAgain(t *testing.T) {
	r := start(t, small+"partitions: [{name: default, full: ALL}, {name: red, full: ['node[1-3]']}]")
	old := r.port("node2")
	r.do(HostRemoval{"node2"})
	r.refuses(Pull{cables("node2")}, "node2")
	r.do(NewHost{"node2", "leaf2"})
	if r.port("node2") == old || r.link("node2").B != "leaf2:5" {
		t.Errorf("node2 is %+v", r.link("node2"))
	}
	r.hasKeys("node2", "ffff") // it is not the host that red named
	r.reloaded().hasKeys("node3", "ffff 8001")
}

func TestAHostThatStorageNamesStays(t *testing.T) {
	r := start(t, small+"storage: {targets: [{name: node4, luns: [{size: 1MiB}]}]}")
	r.refuses(HostRemoval{"node4"}, "the fabric file needs")
}

func TestGuestsMoveAndGo(t *testing.T) {
	r := start(t, small)
	r.refuses(NewGuest{Name: "vm", At: "leaf1"}, "not the adapter of a host")
	r.do(NewGuest{Name: "vm", At: "node1", QPs: 8}, NewPartition{Name: "red", Full: list("vm")})
	r.refuses(NewGuest{Name: "other", At: "node2", GUID: r.port("vm").GUID(0)}, "already in use")
	r.refuses(NewGuest{Name: "other", At: "vm"}, "vm is a guest")
	r.do(GuestMove{Name: "vm", At: "node3"})
	r.equal("its LID", r.port("vm").LID, r.port("node3").LID)
	r.hasKeys("node1", "ffff")
	r.hasKeys("node3", "ffff 8001")
	r.equal("its quota after a save", view(r.reloaded(), ListGuests)[0].QPs.Quota, 8)
	r.do(GuestRemoval{Name: "vm"}, NewGuest{Name: "vm", At: "node3"})
	r.hasKeys("vm", "ffff")
}

func TestFaultsFollowTheirPorts(t *testing.T) {
	r := start(t, small)
	r.refuses(Fault{Action: "drop", Cables: cables("node1"), Rate: new(0.0)}, "0 is not a rate")
	r.refuses(Fault{Action: "drop", Cables: cables("node1"), Limit: -1}, "0 or more")
	r.refuses(Fault{Action: "drop", Cables: cables("node1"), Filter: "from=nobody"}, "nobody")
	r.refuses(Fault{Action: "delay", Cables: cables("node1"), Delay: 2 * time.Hour}, "at most 1 hour")
	r.do(Fault{Action: "duplicate", Cables: cables("node2"), Direction: "in"}, Pull{cables("node2")}, Connection{"node2", "leaf2:6"})
	if view(r, ListFaults)[0].Hits == 0 {
		t.Error("the manager's packets on the new cable met no fault")
	}
	r.equal("warnings of a save", len(view(r, Save).Warnings), 1)
	r.refuses(FaultIDs{[]int{2}}, "no fault 2")
	r.do(HostRemoval{"node2"})
	r.equal("faults of a host that is gone", len(view(r, ListFaults)), 0)
}

func TestAMirrorEndsWithItsAnalyser(t *testing.T) {
	r := start(t, small)
	r.refuses(Mirror{From: "leaf1:3", To: "node3"}, "one switch")
	r.do(Mirror{From: "leaf1:3", To: "node2"}, Drain{Switches: list("spine1")})
	if mirrors := view(r, ListMirrors); len(mirrors) != 1 || mirrors[0].Copied == 0 {
		t.Errorf("got %+v", mirrors)
	}
	r.refuses(MirrorRemoval{From: "leaf1:4"}, "not mirrored")
	r.do(HostRemoval{"node2"})
	r.equal("mirrors", len(view(r, ListMirrors)), 0)
}

func TestChangesFromManyGoroutinesAreAllMade(t *testing.T) {
	f, err := Start(t.Context(), parse(t, small), Options{})
	must(t, err)
	defer f.Close()
	var callers sync.WaitGroup
	for i := range 4 {
		callers.Go(func() {
			host := fmt.Sprint("late", i)
			for _, op := range []Operation{NewHost{host, "leaf1"}, NewTenant{Name: "t" + host, GuestsOn: list(host)}, Pull{cables(host)}, Plug{cables(host)}} {
				_, listing := ListPartitions.Run(t.Context(), f, api.None{})
				if err := errors.Join(listing, f.Apply(t.Context(), op)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
	r, keys := &rig{f, t}, map[int]bool{}
	for _, g := range view(r, ListGuests) {
		keys[slices.Min(g.PKeys)] = true
	}
	r.equal("the guests' own keys", keys, "map[32769:true 32770:true 32771:true 32772:true]")
}
