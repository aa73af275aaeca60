package ops

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ib"
)

var (
	red  = NewTenant{Name: "red", Hosts: list("node1", "node3"), Exclusive: true}
	blue = NewTenant{Name: "blue", Hosts: list("node2", "node4"), Exclusive: true}
)

func TestPartitionsAreChecked(t *testing.T) {
	r := start(t, small)
	r.do(NewPartition{Name: " red ", PKey: 0x42})
	for words, op := range map[string]Operation{
		`already a partition "red"`:    NewPartition{Name: "red"},
		`the key of the partition`:     NewPartition{Name: "x", PKey: 0x8042},
		"not a valid key":              NewPartition{Name: "x", PKey: 0x8000},
		"could be taken for a key":     NewPartition{Name: "0x5"},
		"needs a name":                 NewPartition{Name: " "},
		"one line":                     NewPartition{Name: "a\nb"},
		"from 0 to 15, not 16":         NewPartition{Name: "x", SL: 16},
		"1500 is not an MTU":           NewPartition{Name: "x", MTU: 1500},
		`"node9"`:                      NewPartition{Name: "x", Full: list("node9")},
		"not a place":                  Members{"red", list("node1"), "half"},
		`no partition "green"`:         Members{"green", list("node1"), "full"},
		"every port is in the default": Members{"default", list("node1"), "none"},
		"cannot be removed":            PartitionRemoval("0xffff"),
	} {
		r.refuses(op, words)
	}
}

func TestMembershipsSurviveASave(t *testing.T) {
	r := start(t, small)
	r.do(NewPartition{Name: "all", Full: list("ALL_CAS")}, Members{"all", list("node2"), "none"}, Members{"all", list("node3"), "limited"},
		Members{"all", list("node4"), "both"}, Pull{cables("node3")}, ManagerStop(""))
	again := r.reloaded()
	again.do(Plug{cables("node3")}, NewHost{"late", "leaf1"})
	for host, keys := range map[string]string{"node1": "ffff 8001", "node2": "ffff", "node3": "ffff 1", "node4": "ffff 8001 1", "late": "ffff 8001"} {
		again.hasKeys(host, keys)
	}
	again.do(Members{"all", list("ALL_CAS"), "limited"})
	again.hasKeys("node2", "ffff 1")
	again.hasKeys("node4", "ffff 1")
}

func TestDeletingAPartitionRenumbersNoOther(t *testing.T) {
	r := start(t, small+"partitions: [{name: a, full: node1}, {name: b, full: node2}]\ntenants: [{name: c, hosts: node3}, {name: d, hosts: node4}]")
	r.do(PartitionRemoval("a"), TenantRemoval{"c"})
	for _, fabric := range []*rig{r, r.reloaded()} {
		fabric.hasKeys("node2", "7fff 8002")
		fabric.hasKeys("node3", "7fff")
		fabric.hasKeys("node4", "7fff 8004")
	}
}

func TestChangesReachEverySubnet(t *testing.T) {
	r := start(t, `switches: [a, b]
hosts: [x, y]
links: [x a, y b]
subnets: [{at: b, partitions: [{name: default, full: ALL}, {name: own, pkey: 1, full: y}], qos: {sl-to-vl: [1]}}]`)
	r.do(NewPartition{Name: "both", Full: list("ALL_CAS")}, NewTenant{Name: "red", Hosts: list("x", "y")}, Drain{Switches: list("b")},
		QoSDocument{Document: Document{YAML: "qos: {sl-to-vl: [2]}"}})
	for _, fabric := range []*rig{r, r.reloaded()} {
		fabric.hasKeys("x", "ffff 8002 8003")
		fabric.hasKeys("y", "ffff 8001 8002 8003")
		r.equal("y's lane for SL 0", laneOf(fabric.port("y"), 0), 2)
		r.equal("drains", [][]string{view(fabric, ListManagers)[0].Drained, view(fabric, ListManagers)[1].Drained}, "[[] [b]]")
	}
}

func TestEveryManagerEnforcesTheTenants(t *testing.T) {
	r := start(t, small)
	r.do(red, ManagerStop(""), blue, Drain{Switches: list("spine2")})
	r.equal("the list with no master", view(r, ListPartitions)[2].Full, "[node2 node4]")
	saved := r.reloaded()
	r.do(NewManager{At: "spine1"})
	for _, fabric := range []*rig{r, saved} {
		fabric.hasKeys("node1", "8001 7fff")
		fabric.hasKeys("node2", "8002 7fff")
		r.equal("drained switches", len(fabric.Masters()[0].Status().Drained), 1)
	}
}

func TestWhatIsDerivedFromATenantStays(t *testing.T) {
	r := start(t, small)
	before := r.saved()
	r.do(NewTenant{Name: "red", Hosts: list("node1"), GuestsOn: list("node3"), Exclusive: true})
	r.refuses(PartitionRemoval("red"), "belongs to the tenant red")
	r.refuses(GuestRemoval{Name: "red-1"}, "belongs to the tenant red")
	r.refuses(HostRemoval{"node1"}, "tenant red")
	r.refuses(Members{"red", list("node1"), "none"}, "node1 is a full member")
	r.refuses(Members{"red", list("ALL"), "full"}, "only by name")
	r.refuses(Members{"default", list("red-1"), "full"}, "keeps red-1 a limited member")
	r.do(Members{"default", list("ALL"), "full"}, Members{"red", list("node4"), "limited"}, GuestMove{Name: "red-1", At: "node2"})
	for _, fabric := range []*rig{r, r.reloaded()} {
		fabric.hasKeys("node1", "8001 7fff")
		fabric.hasKeys("node4", "1 ffff")
		r.equal("where the guest is", view(fabric, ListGuests)[0].At, "node2")
		r.equal("firewalls", fmt.Sprint(fabric.port("node1").Firewall, fabric.port("node4").Firewall), "true false")
	}
	r.do(TenantRemoval{"red"})
	r.equal("the fabric without its tenant", r.saved(), before)
	r.equal("the firewall", r.port("node1").Firewall, false)
}

func TestExclusiveTenantsShareNothing(t *testing.T) {
	r := start(t, small)
	r.do(red, NewTenant{Name: "open", Hosts: list("node2")}, NewTenant{Name: "also", Hosts: list("node2"), GuestsOn: list("node4")})
	r.refuses(NewTenant{Name: "x", Hosts: list("node1")}, "shares no member")
	r.refuses(NewTenant{Name: "x", Hosts: list("node2"), Exclusive: true}, "shares no member")
	r.refuses(NewTenant{Name: "x", GuestsOn: list("node1")}, "shares no host")
	r.refuses(NewTenant{Name: "x", GuestsOn: list("node2"), Exclusive: true}, "shares no host")
	r.refuses(NewTenant{Name: "x", Hosts: list("also-1")}, "belongs to no tenant")
	r.refuses(GuestMove{Name: "also-1", At: "node3"}, "shares no host")
	r.refuses(NewPartition{Name: "first", Full: list("node1"), Index0: true}, "first place")
	r.refuses(NewTenant{Name: "x"}, "needs a host or a guest")
	r.refuses(NewTenant{Name: "9", Hosts: list("node4")}, "cannot name a tenant")

	r.do(NewGuest{Name: "plain", At: "node1"})
	r.hasKeys("node1", "8001 7fff")
	r.hasKeys("plain", "7fff")
	r.do(GuestMove{Name: "plain", At: "node4"})
	r.hasKeys("plain", "ffff")
}

func TestAMemberThatWasDownCatchesUp(t *testing.T) {
	r := start(t, small)
	r.do(Power{Nodes: list("node1")}, red, Pull{cables("node3")}, Power{Nodes: list("node1"), On: true})
	r.hasKeys("node1", "8001 7fff")
	r.do(TenantRemoval{"red"}, Plug{cables("node3")})
	r.hasKeys("node3", "ffff")
}

func TestQoSIsReplacedWhole(t *testing.T) {
	r := start(t, small)
	set := func(revision, text string) QoSDocument { return QoSDocument{Document{"q.yaml", text}, revision} }
	first := view(r, GetQoS).Revision
	r.refuses(set("", "qos:\n  rules:\n    - {sources: node9, sl: 1}"), "q.yaml:3")
	r.do(set(first, "qos: {sl-to-vl: [3]}"))
	r.equal("the lane of SL 0", laneOf(r.port("node1"), 0), 3)
	r.refuses(set(first, "qos: {}"), "changed since it was read")
	r.do(ManagerStop(""), set(view(r, GetQoS).Revision, "qos: {}"), NewManager{At: "spine2"})
	r.equal("the lane without QoS", laneOf(r.port("node1"), 0), 0)
}

func managersOf(r *rig) (text []string) {
	r.pass()
	for _, m := range view(r, ListManagers) {
		text = append(text, fmt.Sprint(m.At, " ", m.State))
	}
	return text
}

func TestManagersAreSavedAsTheyRun(t *testing.T) {
	r := start(t, small)
	r.refuses(NewManager{At: "leaf1"}, "already runs")
	r.refuses(NewManager{At: "leaf2", Priority: new(uint8(16))}, "from 0 to 15")
	r.refuses(ManagerStop("spine1"), "no subnet manager")
	r.do(NewManager{At: "leaf2", Priority: new(uint8(0))}, NewManager{At: "node4", Priority: new(uint8(7))})
	r.pass()
	r.do(ManagerStop(""))
	r.equal("the managers", managersOf(r), "[leaf1 master leaf2 standby node4 stopped]")
	r.equal("those of the saved fabric", managersOf(r.reloaded()), "[leaf1 master leaf2 standby]")
	r.do(NewManager{At: "node4"})
	r.equal("with its old priority", managersOf(r), "[leaf1 standby leaf2 standby node4 master]")
}

func TestAManagerThatCannotStartIsUndone(t *testing.T) {
	r := start(t, small+"managers: [leaf1]")
	r.Do(func() { madport.Of(r.port("node2")).SetCapability(mad.CapIsSM, true) })
	r.refuses(NewManager{At: "node2"}, "another subnet manager")
}

// fakeNetworks records what is asked of it, and cannot make an interface called "bad".
type fakeNetworks struct {
	vlans    map[uint16]ib.PKey
	nics     []VNIC
	moves    int
	gateways []plan.Gateway
}

func (n *fakeNetworks) SetVLANs(keys map[uint16]ib.PKey) error { n.vlans = keys; return nil }
func (n *fakeNetworks) SetUplinks(gateways []plan.Gateway)     { n.gateways = gateways }
func (n *fakeNetworks) VNICs() []VNIC                          { return n.nics }

func (n *fakeNetworks) AddVNIC(v plan.VNIC) error {
	if v.Name == "bad" || v.Host == "node4" {
		return fmt.Errorf("the kernel refuses %s", v.Name)
	}
	n.nics = append(n.nics, VNIC{Host: v.Host, Guest: v.Guest, Name: v.Name, Address: v.Address})
	return nil
}

func (n *fakeNetworks) RemoveVNIC(v plan.VNIC) error {
	n.nics = slices.DeleteFunc(n.nics, func(made VNIC) bool { return made.Host == v.Host && made.Name == v.Name })
	return nil
}

func (n *fakeNetworks) MoveGuest(guest, host string) error {
	n.moves++
	n.nics[slices.IndexFunc(n.nics, func(v VNIC) bool { return v.Guest == guest })].Host = host
	return nil
}

func (n *fakeNetworks) String() string {
	var text []string
	for _, v := range n.nics {
		text = append(text, v.Host+"/"+v.Name)
	}
	return fmt.Sprint(strings.Join(text, " "), " ", len(n.vlans))
}

func TestVLANsAndVirtualNICs(t *testing.T) {
	start(t, small).refuses(NewTenant{Name: "red", Hosts: list("node1"), VLAN: 20}, "not isolated")
	r, networks := startWith(t, small, Options{Isolate: true}), new(fakeNetworks)
	must(t, r.SetNetworks(networks))
	tenant := NewTenant{Name: "red", Hosts: list("node1"), GuestsOn: list("node3"), VLAN: 20, Subnet: netip.MustParsePrefix("192.168.20.0/24")}
	r.do(tenant)
	r.equal("the networks", networks, "node1/vlan20 red-1/vlan20 1")
	r.equal("the second address", view(r, ListTenants)[0].VNICs[1].Address, "192.168.20.2/24")
	r.refuses(NewTenant{Name: "blue", Hosts: list("node2"), VLAN: 20}, "VLAN 20 belongs to partition 0x0001")
	r.refuses(VNIC{Host: "node2", Name: "eth0", VLAN: 20}, "VLAN 20 is in partition 0x0001")
	r.refuses(VNICRemoval{Host: "node1", Name: "vlan20"}, "belongs to a tenant")
	r.refuses(VNIC{Host: "node1", Name: "eth0", MAC: "01:00:00:00:00:01"}, "a group")

	// A step that fails at the very end takes back all before it.
	r.refuses(NewTenant{Name: "blue", Hosts: list("node2", "node4"), GuestsOn: list("node2"), VLAN: 30}, "the kernel refuses")
	r.equal("the networks after that", networks, "node1/vlan20 red-1/vlan20 1")
	r.hasKeys("node2", "ffff")

	r.do(VNIC{Host: "node1", Guest: "web", Name: "eth0", VLAN: 20}, VNICMove{Guest: "web", Host: "node3"})
	r.equal("moves", networks.moves, 1)
	r.refuses(VNICMove{Guest: "web", Host: "node2"}, "node2 is not")
	r.refuses(TenantRemoval{"red"}, "web has the virtual NIC eth0")
	r.do(VNICRemoval{Guest: "web", Name: "eth0"}, TenantRemoval{"red"}, NewTenant{Name: "blue", PKey: 9, Hosts: list("node2"), VLAN: 20})
	r.equal("the VLAN's new partition", networks.vlans[20], "0x0009")
	r.equal("the networks in the end", networks, "node2/vlan20 1")
}

func TestOnlyOneSaveShowsKeys(t *testing.T) {
	r := start(t, small+"keys: {sm-key: 0x7777}")
	if public := view(r, Save); strings.Contains(public.YAML, "7777") || !public.HasKeys || !strings.Contains(r.saved(), "7777") {
		t.Errorf("got %+v", public)
	}
}

func TestAGuestThatArrivesDuringASweepGetsItsKey(t *testing.T) {
	for steps := range clock.Time(12) {
		r := start(t, small+"partitions: [{name: default, full: ALL}, {name: red, full: '0xabc'}]")
		_, err := r.Make(t.Context(), Fault{Action: "delay", Cables: cables("node4"), Delay: time.Millisecond}, NewPartition{Name: "blue", Full: list("node4")})
		must(t, err)
		r.RunUntil(r.Clock.Now()+steps*clock.Millisecond, nil)
		r.do(NewGuest{Name: "vm", At: "node1", GUID: 0xabc})
		r.hasKeys("vm", "ffff 8001")
	}
}

func TestNoManagerOpensAnExclusiveMember(t *testing.T) {
	const refusal = "node1 cannot both run a subnet manager and be in the exclusive tenant red"
	r := start(t, small)
	r.do(NewManager{At: "node1"})
	r.refuses(red, refusal)
	r.do(ManagerStop("node1"), red)
	r.refuses(NewManager{At: "node1"}, refusal)
	r.do(NewManager{At: "node2"})
	r.hasKeys("node1", "8001 7fff")
}
