//go:build linux

package commands

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// pingpong runs from node1 to node3, across three switches, and requires success.
func pingpong(f *harness.Fabric, args ...string) {
	f.Pair("node3", "node1", append([]string{"ibv_rc_pingpong", "-e", "-c", "-n", "20"}, args...)...)
}

// softib runs a command whose arguments have no spaces.
func softib(f *harness.Fabric, line string) *harness.Cmd { return f.Softib(strings.Fields(line)...) }

type linkInfo struct {
	A, B, State, Cause, Rate string
	Degraded                 bool
}

func links(f *harness.Fabric, line string) (list []linkInfo) {
	softib(f, "link "+line+" --json").JSON(&list)
	return list
}

func counter(f *harness.Fabric, port, name string) uint64 {
	var ports []struct{ Counters map[string]uint64 }
	f.Softib("counter", "show", port, "--json").JSON(&ports)
	return ports[0].Counters[name]
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestLinksGoDownAndUp(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	for pulled, other := range map[string]string{"leaf1:3": "leaf1:4", "leaf1:4": "leaf1:3"} {
		down := links(f, "down "+pulled)[0]
		expect(t, "the state", down.State+" "+down.Cause, "Down pulled")
		expect(t, "links down", statusOf(f).LinksDown, 1)
		before := counter(f, other, "PortXmitData")
		pingpong(f)
		if sent := 4 * (counter(f, other, "PortXmitData") - before); sent < 20*4096 {
			t.Errorf("with %s pulled, %s sent only %d bytes", pulled, other, sent)
		}
		expect(t, "the state", links(f, "up "+pulled)[0].State, "Active")
	}
	links(f, "down node2")
	harness.Contains(t, f.On("node2", "ibv_devinfo").Output(), "PORT_DOWN")
	links(f, "up node2")
	harness.Contains(t, f.On("node2", "ibv_devinfo").Output(), "PORT_ACTIVE")

	softib(f, "link down node1 leaf1:99").Fails("leaf1 has no port 99")
	softib(f, "link down node1 nowhere").Fails(`"nowhere"`)
	expect(t, "faulty links", len(links(f, "list --faulty")), 0)
}

func TestCablesCanBeMoved(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	softib(f, "link connect node1 leaf2:2").Fails("pull that cable first")
	links(f, "down node1 node4")
	expect(t, "the new link", links(f, "connect node1 leaf2:2")[0], linkInfo{"node1/softib0:1", "leaf2:2", "Active", "", "4xQDR", false})
	before := counter(f, "leaf2:2", "PortRcvData")
	pingpong(f)
	if counter(f, "leaf2:2", "PortRcvData") < before+20*1024 {
		t.Error("the traffic did not take the new cable")
	}
	softib(f, "link up leaf1:1").Fails("has no cable")
}

func TestNodesGoDownAndUp(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	for _, spine := range []string{"spine1", "spine2"} {
		softib(f, "node down "+spine).Output()
		expect(t, "the cause", links(f, "list --faulty")[1].Cause, "no power")
		if found := f.On("node1", "ibswitches").Output(); strings.Contains(found, spine) || !strings.Contains(found, "leaf2") {
			t.Errorf("with %s down, ibswitches finds:\n%s", spine, found)
		}
		pingpong(f)
		softib(f, "node up "+spine).Output()
		expect(t, "faulty links", len(links(f, "list --faulty")), 0)
	}
}

func TestDegradedLinks(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	expect(t, "the rate", links(f, "degrade node3 --width 1x")[0].Rate, "1xQDR")
	expect(t, "the rate", links(f, "degrade node3 --speed sdr")[0].Rate, "1xSDR")
	harness.Contains(t, f.On("node3", "ibstatus").Output(), "2.5 Gb/sec (1X SDR)", "ACTIVE")
	expect(t, "the rate", links(f, "repair node3")[0].Rate, "4xQDR")

	softib(f, "link degrade node3 --speed HDR").Fails("would not degrade the link at node3", "4xQDR at best")
	softib(f, "link degrade leaf1 --width 4x").Fails("would not degrade any of the 4 links")
	expect(t, "the faulty links", len(links(f, "list --faulty")), 0)

	links(f, "degrade node3 --ber 1e-5")
	harness.Eventually(t, "a bit is flipped", func() bool {
		// perftest keeps its QPs until both ends are done, so it also survives the loss of its last ACK.
		f.Pair("node3", "node1", "ib_write_bw", "-F", "-n", "60", "-s", "1024")
		return counter(f, "node3", "SymbolErrorCounter") > 0
	})
	harness.Contains(t, softib(f, "why node3").Output(), "bad VCRC")
	softib(f, "link degrade node3 --width 3").Fails("not a width")
	softib(f, "link degrade node3").Fails("give --width")
}

func TestSetCountersReachTheStockTools(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	softib(f, "counter set node2 symbolerrorcounter=70000 PortXmitDiscards=12").Output()
	harness.Contains(t, strings.ReplaceAll(f.On("node2", "perfquery").Output(), ".", ""), "SymbolErrorCounter:65535", "PortXmitDiscards:12")
	softib(f, "counter set node2 Bogus=1").Fails("there is no counter", "VL15Dropped")
}

func hits(f *harness.Fabric) int {
	var cleared []struct{ Hits int }
	softib(f, "fault clear --json").JSON(&cleared)
	return cleared[0].Hits
}

func TestReliableConnectionsSurvivePacketFaults(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	for action, cause := range map[string]string{
		"drop": "an injected fault", "corrupt": "bad VCRC", "corrupt --inside": "bad ICRC", "duplicate": "", "delay --by 2ms": "",
	} {
		softib(f, "fault "+action+" leaf2:1 --filter op=send,to=node3 --skip 5 --limit 2").Output()
		pingpong(f)
		expect(t, action+" hits", hits(f), 2)
		harness.Contains(t, softib(f, "why node1").Output(), cause)
	}
	softib(f, "fault drop node1 --filter op=teleport").Fails("op=teleport", "read-response")
	softib(f, "fault clear 99").Fails("no fault 99")
}

func TestMADsOfOneAttributeCanBeDropped(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	query := func(attribute string) *harness.Cmd {
		return f.On("node1", "smpquery", "-t", "20", "-D", attribute, "0,1")
	}
	softib(f, "fault drop leaf1 --direction in --filter attr=SwitchInfo").Output()
	query("switchinfo").Fails()
	harness.Contains(t, f.On("node1", "smpquery", "-D", "nodedesc", "0,1").Output(), "leaf1")
	if hits(f) == 0 {
		t.Error("the fault counted no hit")
	}
	harness.Contains(t, f.On("node1", "smpquery", "-D", "switchinfo", "0,1").Output(), "LinearFdbTop")
}

func TestASeedDecidesTheHits(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	answered := func(seed int) string {
		softib(f, fmt.Sprintf("fault duplicate node1 --filter method=Get,attr=NodeDescription --rate 0.5 --seed %d", seed)).Output()
		defer hits(f)
		const script = `for i in 1 2 3 4 5 6 7 8; do smpquery -D nodedesc 0,1 >/dev/null; softib fault list | awk 'NR == 2 {print $NF}'; done`
		return f.On("node1", "sh", "-c", script).Output()
	}
	first := answered(1)
	expect(t, "the hits with the same seed", answered(1), first)
	if answered(2) == first {
		t.Errorf("two seeds give the same hits:\n%s", first)
	}
}

func TestWhy(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	harness.Contains(t, softib(f, "why").Output(), "Nothing has been dropped")
	softib(f, "fault drop leaf2:1 --filter op=send,to=node3").Output()
	_, client := f.StartPair("node3", "node1", "ibv_rc_pingpong", "-e")
	harness.Contains(t, client.Wait().Stderr, "transport retry counter exceeded")

	type event struct{ Kind, Place, Host, From, To string }
	var events []event
	softib(f, "why node1 --json").JSON(&events)
	if !slices.Contains(events, event{"drop", "leaf2 port 1", "", "node1", "node3"}) || !slices.ContainsFunc(events, func(e event) bool { return e.Kind == "failure" }) {
		t.Errorf("the events are %+v", events)
	}
	softib(f, "why --kind failure -n 1 --json").JSON(&events)
	expect(t, "the failure", fmt.Sprintf("%d on %s", len(events), events[0].Host), "1 on node1")
	harness.Contains(t, softib(f, "why node2").Output(), "Nothing")
	softib(f, "why node9").Fails(`"node9"`)
}

func TestQueuePairsAndDevicesFailOnDemand(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	for _, fault := range []string{"qp", "fatal"} {
		var qps []struct {
			Number int
			State  string
		}
		watcher := f.On("node3", "stdbuf", "-oL", "ibv_asyncwatch").Start()
		watcher.WaitFor("async event FD")
		server, client := f.StartPair("node3", "node1", "ibv_rc_pingpong", "-e", "-n", "1000000000")
		server.WaitUntil("its queue pair is ready", func() bool {
			softib(f, "qps node3 --json").JSON(&qps)
			return len(qps) == 1 && qps[0].State == "RTS"
		})
		line := "fault fatal node3"
		if fault == "qp" {
			softib(f, "fault qp node3 0xabcdef").Fails("has no QP 0xabcdef")
			line = fmt.Sprintf("fault qp node3 %#x", qps[0].Number)
		}
		softib(f, line).Output()
		harness.Contains(t, server.Wait().Stderr, "Work Request Flushed Error")
		if fault == "fatal" {
			watcher.WaitFor("IBV_EVENT_DEVICE_FATAL")
		}
		client.Kill()
		watcher.Kill()
		harness.Eventually(t, "the queue pair is freed", func() bool {
			softib(f, "qps node3 --json").JSON(&qps)
			return len(qps) == 0
		})
		pingpong(f)
	}
	harness.Contains(t, softib(f, "why node3").Output(), "put the QP in the error state", "made the device fail")
}

func TestSave(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	expect(t, "a fabric that is untouched", softib(f, "save").Output(), softib(f, "topo convert").Output())
	links(f, "down node1 node4")
	links(f, "connect node1 leaf2:2")
	links(f, "degrade leaf1:3 --width 1x")
	links(f, "down leaf2:4")
	softib(f, "fault duplicate node3 --filter op=write").Output()
	harness.Contains(t, softib(f, "save -o saved.yaml").Run().Stderr, "packet faults")
	softib(f, "fault drop node3 --rate 0").Fails("0 is not a rate")
	found := func(cmd *harness.Cmd) string {
		return regexp.MustCompile(`(?m)^# Topology file.*|lid \d+`).ReplaceAllString(cmd.Output(), "")
	}
	expect(t, "what ibnetdiscover finds", found(softib(f, "run -f saved.yaml --host node2 ibnetdiscover")), found(f.On("node2", "ibnetdiscover")))
}
