//go:build linux

package parts

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// The gateway, the master, node1 and node2 are in the first part. node2 is in no tenant, and reads the switches' tables.
const modelFabric = "version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2, ports: 6}\ngateways: [{name: gw1, in: leaf1}]"

// edgePorts has the directed route from node2 to each other host's switch, and the host's port there.
var edgePorts = map[string][2]string{"node1": {"0,1", "1"}, "node3": {"0,1,3,2", "1"}, "node4": {"0,1,3,2", "2"}}

// A site is a fabric in two parts with isolated hosts, and the test's own account of what has been asked of it.
type site struct {
	*rand.Rand
	t       *testing.T
	parts   []*harness.Fabric
	configs []harness.Config

	// key is that of the tenant red, which has VLAN 20, or 0. Its guest is on host.
	key          int
	member, host string
	exclusive    bool
	// inStore has the members of the partition store.
	inStore               map[string]bool
	pulled, drained, late bool
}

func (s *site) pickHost() string { return slices.Sorted(maps.Keys(edgePorts))[s.IntN(len(edgePorts))] }

// change makes one random change, through a part that runs.
func (s *site) change(f *harness.Fabric, kind int) {
	do := func(format string, args ...any) {
		s.t.Logf(format, args...)
		softib(f, fmt.Sprintf(format, args...)).Output()
	}
	toggle := func(state *bool, on, off string) {
		do("%s", map[bool]string{false: on, true: off}[*state])
		*state = !*state
	}
	switch kind {
	case 0, 1:
		if s.key != 0 {
			do("tenant delete red")
		}
		s.key, s.member, s.host, s.exclusive = 0x10+s.IntN(4), s.pickHost(), s.pickHost(), s.IntN(2) == 0
		do("tenant create red %s --guest-on %s --pkey %d --exclusive=%t --vlan 20 --subnet 192.168.20.0/24", s.member, s.host, s.key, s.exclusive)
	case 2:
		host := s.pickHost()
		member := s.inStore[host]
		toggle(&member, "sm partition add store "+host, "sm partition remove store "+host)
		s.inStore[host] = member
	case 3:
		toggle(&s.pulled, "link down leaf2:4", "link up leaf2:4")
	case 4:
		toggle(&s.drained, "sm drain spine2", "sm undrain spine2")
	default:
		toggle(&s.late, "host add late leaf2", "host remove late")
	}
}

// step makes a change while a manager, a host or a part is away, and then brings that back.
func (s *site) step(failure, kind int) {
	switch asked := s.parts[s.IntN(2)]; failure {
	case 0:
		s.t.Log("with no manager:")
		softib(asked, "sm stop leaf2").Output()
		softib(asked, "sm stop leaf1").Output()
		s.change(asked, kind)
		softib(asked, "sm start leaf1").Output()
		softib(asked, "sm start leaf2").Output()
	case 1:
		host := s.pickHost()
		s.t.Log("without", host+":")
		softib(asked, "node down "+host).Output()
		s.change(asked, kind)
		softib(asked, "node up "+host).Output()
	default:
		lost := failure % 2
		s.t.Logf("without part %d:", lost+1)
		s.parts[lost].Daemon.Kill()
		harness.Eventually(s.t, "the part is missed", func() bool { return strings.Contains(softib(s.parts[1-lost], "status").Output(), "away") })
		s.change(s.parts[1-lost], kind)
		s.parts[lost] = harness.Up(s.t, s.configs[lost])
	}
}

func (s *site) wantedKeys(host string) []string {
	keys := []string{"0xffff"}
	if s.key != 0 && s.exclusive && host == s.member {
		keys[0] = "0x7fff"
	}
	if s.key != 0 && (host == s.member || host == s.host) {
		keys = append(keys, fmt.Sprintf("%#x", 0x8000|s.key))
	}
	if s.inStore[host] {
		keys = append(keys, "0x8042")
	}
	slices.Sort(keys)
	return keys
}

var anyKey = regexp.MustCompile(`0x[1-9a-f][0-9a-f]{3}`)

// check requires that the switches and both parts agree with the account, that a fabric started from
// a save is the same, and that the tenant's guest and host reach the far side of the gateway.
func (s *site) check() {
	t, f := s.t, s.parts[0]
	for host, edge := range edgePorts {
		harness.Eventually(t, fmt.Sprint("the switch has the keys ", s.wantedKeys(host), " for ", host), func() bool {
			keys := anyKey.FindAllString(f.On("node2", "smpquery", "-D", "pkeys", edge[0], edge[1]).Run().Stdout, -1)
			return slices.Equal(slices.Sorted(slices.Values(keys)), s.wantedKeys(host))
		})
	}
	wantFaulty := map[bool]string{false: "[]", true: "[{leaf2:4 pulled}]"}[s.pulled]
	harness.Eventually(t, "the faulty links are "+wantFaulty, func() bool { return faulty(f) == wantFaulty && faulty(s.parts[1]) == wantFaulty })
	harness.Eventually(t, "the routes are whole", func() bool { return softib(f, "sm check").Run().Status == 0 })
	if route := softib(f, "trace node2 node3").Output() + softib(f, "trace node2 node4").Output(); s.drained && strings.Contains(route, "spine2") {
		t.Fatalf("routes cross the drained switch:\n%s", route)
	}
	if hosts := f.On("node2", "ibhosts").Output(); strings.Contains(hosts, "late") != s.late {
		t.Fatalf("the hosts are\n%s", hosts)
	}

	saved := softib(f, "save").Output()
	again := harness.Up(t, harness.Config{Text: saved, Args: []string{"--isolate"}})
	for _, other := range []*harness.Fabric{s.parts[1], again} {
		if text := softib(other, "save").Output(); text != saved {
			t.Fatalf("the first part saves\n%s\nand another fabric\n%s", saved, text)
		}
	}
	for _, fabric := range []*harness.Fabric{f, again} {
		fabric.On("lan", "ip", "address", "replace", "192.168.20.254/24", "dev", "eth0.20").Output()
		for _, member := range []string{s.member, "red-1"} {
			fabric.On("lan", "ip", "neighbour", "flush", "all").Output() // a restarted part has new interfaces
			fabric.On(member, "sh", "-c", "ip neighbour flush all; ping -c 1 -i 0.2 -w 60 192.168.20.254").Output()
		}
	}
	softib(again, "down").Output()
}

// TestModel is the counterpart of the test in package ops that has real parts, programs and interfaces.
func TestModel(t *testing.T) {
	const failures, kinds = 4, 6
	steps := failures
	if harness.IsLong() {
		steps = 40
	}
	configs := harness.PartConfigs(t, 2, harness.Config{Text: modelFabric, Args: []string{"--isolate"}})
	s := &site{Rand: rand.New(rand.NewPCG(1, 2)), t: t, parts: harness.UpParts(t, configs), configs: configs, inStore: map[string]bool{}}
	softib(s.parts[1], "sm partition create store --pkey 0x42").Output()
	s.change(s.parts[1], 0)
	for i := range steps {
		s.step(i%failures, s.IntN(kinds))
		s.check()
	}
}

func TestChangesThatAreLostToAnotherPartAreReported(t *testing.T) {
	configs := harness.PartConfigs(t, 2, harness.Config{})
	for i, partitions := range [][]string{{"lost"}, {"kept", "also"}} {
		configs[i].Args = append(slices.Clone(configs[i].Args), "--sm-state", t.TempDir())
		alone := harness.Up(t, configs[i])
		for _, name := range partitions {
			softib(alone, "sm partition create "+name).Output()
		}
		softib(alone, "down --this-part").Output()
		alone.Daemon.Output()
	}
	parts := harness.UpParts(t, configs)
	harness.Eventually(t, "the loss is reported", func() bool {
		return strings.Contains(softib(parts[1], "why").Output(), "part 1: its latest changes are undone (1 of them)")
	})
	if said := softib(parts[0], "why").Output(); strings.Contains(said, "part 2:") {
		t.Errorf("the part that won has lost changes too:\n%s", said)
	}
	harness.Contains(t, softib(parts[0], "save").Output(), "kept", "also")
}
