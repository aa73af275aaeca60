//go:build linux

package manager

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func pingpong(f *harness.Fabric, server, client string) {
	f.Pair(server, client, "ibv_rc_pingpong", "-c", "-n", "10")
}

func TestTwoTenantsCannotReachEachOther(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: small + `partitions:
  - {name: red, full: [node1, node3], index0: true}
  - {name: blue, full: [node2, node4], index0: true}
`})
	pingpong(f, "node3", "node1")
	server, client := f.StartPair("node4", "node1", "ibv_rc_pingpong", "-e", "-n", "10")
	harness.Contains(t, client.Wait().Stderr, "retry counter exceeded")
	server.Kill()
	harness.Contains(t, f.Softib("why").Output(), "leaf2 port 2", "the receiver is not in partition 0x0001")
	if seen := f.On("node1", "saquery").Output(); strings.Contains(seen, "node4") || !strings.Contains(seen, "node3") {
		t.Errorf("node1 sees:\n%s", seen)
	}

	f.Softib("sm", "partition", "remove", "blue", "node4").Output()
	f.Softib("sm", "partition", "add", "red", "node4").Output()
	pingpong(f, "node4", "node1")
}

func TestPartitionCommands(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	partition := func(args ...string) *harness.Cmd { return f.Softib(append([]string{"sm", "partition"}, args...)...) }
	harness.Contains(t, partition("create", "red", "node[1-2]", "--limited", "node3", "--pkey", "0x42", "--ipoib", "--rate", "40").Output(),
		"red: P_Key 0x0042", "node1, node2", "ff12:401b:8042::ffff:ffff", "40 Gb/s")
	harness.Contains(t, f.On("node3", "smpquery", "pkeys", "3").Output(), "0xffff 0x0042")
	before := partition("list", "--json").Output()
	partition("create", "red").Fails(`already a partition "red"`)
	partition("create", "x", "--pkey", "0x8042").Fails(`already the key of the partition "red"`)
	partition("create", "0x5").Fails("could be taken for a key")
	partition("create", "x", "--sl", "16").Fails("from 0 to 15")
	partition("create", "x", "node9").Fails("node9")
	partition("create", "x", "--mtu", "1500").Fails("1500")
	partition("create", "x", "--rate", "7").Fails("not a rate")
	partition("add", "green", "node1").Fails(`no partition "green"`)
	partition("remove", "default", "node1").Fails("--limited")
	partition("delete", "default").Fails("cannot be removed")
	same(t, "the partitions after refusals", partition("list", "--json").Output(), before)
	if left := partition("delete", "0x42").Output(); strings.Contains(left, "red") {
		t.Error(left)
	}
}

func TestOpenSMsPartitionFileIsAppliedAndShownDecoded(t *testing.T) {
	f := harness.Up(t, harness.Config{Args: []string{"--sm", "none"}})
	file := f.WriteFile("partitions.conf", "Default=0x7fff, ipoib, mtu=5, rate=7 : ALL=full;\n")
	sm := f.On("node1", "softib", "sm", "run", "--partitions", file).Start()
	sm.WaitFor("subnet up")
	harness.Contains(t, f.On("node3", "saquery", "-g").Output(), "Mtu.....................0x85", "Rate....................0x87")
	f.On("node1", "softib", "sm", "run").Fails("another subnet manager")

	g := harness.Up(t, harness.Config{Text: small + fmt.Sprintf("opensm: {partitions: %q}\n", file)})
	harness.Contains(t, g.Softib("sm", "partition", "list").Output(), "MTU 4096, 40 Gb/s")
}

func TestRunAsAProgram(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: "version: 1\nfat-tree: {ports: 8}\n", Args: []string{"--sm", "none"}, Unprivileged: true})
	state := filepath.Join(f.Work, "sm.db")
	f.On("node1", "softib", "sm", "run", "--once", "--state", state).Output()
	pingpong(f, "node100", "node2")
	f.On("node1", "softib", "sm", "run", "--device", "mlx5_0").Fails("there is softib0 port 1")
	f.On("node1", "softib", "sm", "run", "--routing", "best").Fails("best")

	sm := f.On("node1", "softib", "sm", "run", "--state", state, "-v").Start()
	sm.WaitFor("subnet up")
	harness.Contains(t, sm.Printed(), "blocks=0")
	if got := strings.Count(f.On("node9", "saquery").Output(), "NodeRecord dump"); got != 128+80 {
		t.Errorf("saquery shows %d nodes", got)
	}
	f.On("node2", "softib", "sm", "run", "--once", "--priority", "0").Fails("already has a master")
	f.Softib("link", "down", "leaf1:5").Output()
	harness.Eventually(t, "the routes are whole again", func() bool { return f.Softib("sm", "check").Run().Status == 0 })
}

func TestDrainAndItsStateAcrossARestart(t *testing.T) {
	dir := harness.TempDir(t)
	config := harness.Config{Args: []string{"--sm-state", dir}}
	f := harness.Up(t, config)
	f.Softib("sm", "drain", "node1").Fails("not a switch")
	harness.Contains(t, f.Softib("sm", "drain", "spine1").Output(), "Drained: spine1")
	f.Softib("down").Output()
	f = harness.Up(t, config)
	through := func() string {
		return f.On("node1", "ibtracert", "1", "3").Output() + f.On("node1", "ibtracert", "1", "4").Output()
	}
	if routes := through(); strings.Contains(routes, "spine1") {
		t.Error(routes)
	}
	f.Softib("sm", "undrain", "spine1").Output()
	harness.Contains(t, through(), "spine1", "spine2")
	if out := f.Softib("sm", "drain", "spine1", "leaf1").Output(); strings.Contains(out, "Problem") {
		t.Error(out)
	}
	harness.Contains(t, f.Softib("sm", "drain", "spine2").Output(), "no way around spine2;")
	f.Softib("sm", "partition", "create", "red", "node9").Fails(`softib: there is no host, switch or GUID "node9"`)
}

func TestStartingAndStoppingManagers(t *testing.T) {
	f := harness.Up(t, harness.Config{Args: []string{"--sm", "node1,node3"}})
	if list := managers(f); list[0].State != "master" || !list[1].Replicated {
		t.Errorf("got %+v", list)
	}
	f.Softib("sm", "start", "node3").Fails("already runs")
	f.Softib("sm", "start", "leaf1", "--priority", "16").Fails("0 to 15")
	f.Softib("sm", "stop", "spine1").Fails("no subnet manager")
	harness.Contains(t, f.Softib("sm", "stop").Output(), "node3 manages 4 switches")
	harness.Contains(t, f.Softib("sm", "start", "node1").Output(), "node1 manages 4 switches and 4 end ports", "Routing: fattree, because")

	f.On("node2", "ibportstate", "-D", "0", "1", "lid", "99").Output()
	f.Softib("sm", "sweep").Output()
	harness.Contains(t, f.On("node2", "ibstat").Output(), "Base lid: 2")
}

func TestCommandsSteerAProgram(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{Args: []string{"--sm", "none"}})
	f.Softib("sm", "sweep").Fails("none of softib's subnet managers is the master")
	conf := f.WriteFile("opensm.conf", "m_key 0x55\nm_key_protection_level 2\nsm_key 0x77\n")
	f.On("node1", "softib", "sm", "run", "--conf", conf).Start().WaitFor("subnet up")
	harness.Contains(t, f.Softib("sm", "drain", "spine1").Output(), "master, as a program", "node1 manages 4 switches", "Drained: spine1")
	harness.Contains(t, f.Softib("sm", "check").Output(), "most 4, median 0, least 0")
	f.Softib("sm", "undrain", "spine1").Output()
	harness.Contains(t, f.Softib("sm", "check").Output(), "most 2, median 2, least 2")
	harness.Contains(t, f.Softib("sm", "partition", "create", "red", "node2", "--pkey", "0x42", "--ipoib").Output(), "ff12:401b:8042::ffff:ffff")
	harness.Contains(t, f.Softib("sm", "partition", "add", "red", "node3", "--limited").Output(), "Limited  node3")
	harness.Contains(t, f.On("node3", "smpquery", "-y", "0x55", "-D", "pkeys", "0").Output(), "0xffff 0x0042")
	f.Softib("sm", "partition", "delete", "default").Fails("cannot be removed")
	if left := f.Softib("sm", "partition", "delete", "red").Output(); strings.Contains(left, "red") {
		t.Error(left)
	}
	f.Softib("sm", "sweep").Output()
	f.Softib("sm", "stop").Fails("node1, which is a program")
}

func TestAProgramFollowsWhatWasAskedBeforeItStarted(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{})
	firstKey := func(host string) string {
		return f.On(host, "cat", "/sys/class/infiniband/softib0/ports/1/pkeys/0").Output()
	}
	f.Softib("tenant", "create", "red", "node1", "--exclusive").Output()
	f.Softib("sm", "stop").Output()
	f.On("node1", "softib", "sm", "run").Fails("belongs to a tenant")
	f.Softib("tenant", "create", "blue", "--guest-on", "node2", "--exclusive").Output()
	f.Softib("sm", "qos", "set", f.WriteFile("qos.yaml", "qos: {sl-to-vl: [3, 2]}")).Output()
	file := f.WriteFile("partitions.conf", "Default=0x7fff, ipoib : ALL=full;\nown=0x77 : ALL_CAS=limited;\n")
	f.On("node4", "softib", "sm", "run", "--partitions", file).Start().WaitFor("subnet up")
	harness.Eventually(t, "the tenants have their keys", func() bool { return firstKey("node1") == "0x8001\n" && firstKey("blue-1") == "0x8002\n" })
	harness.Contains(t, f.On("node3", "smpquery", "-D", "sl2vl", "0").Output(), "| 3| 2|")

	// A partition from the program's own file can be changed too, and is then saved.
	f.Softib("sm", "partition", "create", "own").Fails("already a partition")
	harness.Contains(t, f.Softib("sm", "partition", "add", "own", "node3").Output(), "own: P_Key 0x0077", "Full     node3")
	harness.Contains(t, f.Softib("save").Output(), "{name: own, pkey: 0x0077, full: [node3], limited: [ALL_CAS]}")
}
