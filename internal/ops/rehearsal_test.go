package ops

import (
	"slices"
	"testing"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/switches"
)

func (r *rig) engine() string {
	managers := view(r, ListManagers)
	return managers[slices.IndexFunc(managers, func(m ManagerInfo) bool { return m.State == "master" })].Engine
}

func (r *rig) node(name string) *node.Base {
	nodes, err := r.Find.Nodes(name)
	must(r.t, err)
	return nodes[0]
}

func (r *rig) reloadOf(text string) Reload { return ReloadOf((*plan.Fabric)(parse(r.t, text))) }

func TestTheEngineChangesAndStays(t *testing.T) {
	dir := t.TempDir()
	r := startWith(t, small+"managers: [{at: leaf1, priority: 2}, leaf2]\n", keptIn(dir))
	r.equal("the engine", r.engine(), "fattree")
	r.refuses(Reroute{"best"}, "not a routing engine")
	r.refuses(Reroute{"file"}, "needs a file of routes")
	r.do(Reroute{"ar_updn"})
	r.equal("the engine", r.engine(), "updown")
	r.equal("adaptive", r.port("node1").Adaptive, true)
	r.do(Reroute{"minhop"}, ManagerStop("leaf1"))
	r.pass()
	r.equal("the standby's engine", r.engine(), "minhop")
	r.equal("the saved engine", r.reloaded().engine(), "minhop")
	must(t, r.Close())
	r.equal("the kept engine", startWith(t, small+"managers: [{at: leaf1, priority: 2}, leaf2]\n", keptIn(dir)).engine(), "minhop")
}

func TestReloadOfAFileWithNoPolicy(t *testing.T) {
	r := start(t, small+"partitions: [{name: old, pkey: 1, full: [node1]}]\n")
	changes, err := ReloadPolicy.Call(t.Context(), r.API, r.reloadOf(small))
	must(t, err)
	r.equal("the changes", changes, []string{"partition 0x0001 old is gone", "partition 0x7fff default has changed"})
	r.hasKeys("node1", "ffff")
}

func TestReloadAppliesAnEditedFile(t *testing.T) {
	const first = small + "partitions: [{name: old, pkey: 1, full: [node1]}]\n"
	r := start(t, first+"tenants: [{name: blue, hosts: [node4]}]\n")
	keys := keysOf(r.port("node4"))
	changes, err := ReloadPolicy.Call(t.Context(), r.API, r.reloadOf(small+`partitions: [{name: new, pkey: 9, full: [node2]}]
routing: updown
subnet: {mtu: 1024}
`))
	must(t, err)
	r.equal("the changes", changes, []string{"partition 0x0001 old is gone", "partition 0x0009 new is new", "the routing has changed", "the subnet's settings have changed"})
	r.hasKeys("node1", "7fff")
	r.hasKeys("node2", "7fff 8009")
	r.equal("the tenant's keys", keysOf(r.port("node4")), keys)
	r.equal("the MTU and the engine", []any{r.port("node3").NeighborMTU.Bytes(), r.engine()}, []any{1024, "updown"})

	r.refuses(r.reloadOf(first+"subnet: {lmc: 2}\n"), "the LMC has changed")
	r.refuses(r.reloadOf(first+"keys: {m-key: 0x12}\n"), "a key has changed")
	r.do(r.reloadOf(first))
	r.hasKeys("node1", "7fff 8001")
	r.equal("the MTU and the engine", []any{r.port("node3").NeighborMTU.Bytes(), r.engine()}, []any{4096, "fattree"})
}

func TestAReplacedNodeHasNewGUIDsAndWorks(t *testing.T) {
	byGUID := plan.NewAdapter("node1", plan.DefaultDevice, 1).PortGUIDs[1].String()
	text := small + "keys: {m-key: 0x12, protection: 2}\npartitions: [{name: a, pkey: 1, full: [" + byGUID + "]}, {name: b, pkey: 2, full: [node1]}]\n"
	dir := t.TempDir()
	r := startWith(t, text, keptIn(dir))
	r.hasKeys("node1", "7fff 8001 8002")
	r.do(Power{Nodes: list("spine1")})
	guids := map[string]any{}
	for _, name := range list("spine1", "leaf1", "leaf2", "node1", "spine1") {
		old := r.node(name).GUID
		units, err := ReplaceNode.Call(t.Context(), r.API, Replacement{name})
		must(t, err)
		if guids[name] = units[0].GUID; units[0].GUID == old || r.node(name).GUID != units[0].GUID {
			t.Fatalf("%s had GUID %v, has %v, and should have %v", name, old, r.node(name).GUID, units[0].GUID)
		}
		r.equal("the partitions that "+name+" left", len(units[0].Left), map[string]int{"node1": 1}[name])
		r.Find.EachCable(func(p *link.Port) { r.equal("after "+name+", "+p.Place().String(), p.State, link.Active) })
		for _, host := range list("node1", "node4") {
			for _, sw := range list("leaf1", "leaf2", "spine1") {
				if lid := r.port(host).LID; lid == 0 || int(r.node(sw).Self.(*switches.Switch).Route(lid)) > 4 {
					t.Fatalf("after %s, %s has no route to %s", name, sw, host)
				}
			}
		}
	}
	r.hasKeys("node1", "7fff 8002")
	saved := r.reloaded()
	must(t, r.Close())
	for _, again := range []*rig{saved, startWith(t, text, keptIn(dir))} {
		for name, guid := range guids {
			again.equal("the GUID of "+name, again.node(name).GUID, guid)
		}
	}
}
