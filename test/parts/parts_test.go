//go:build linux

package parts

import (
	"crypto/rand"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// In three parts, the default fabric has leaf1 and spine2 in the first, leaf2 in the
// second, and only spine1 in the third.
func threeParts(t *testing.T) ([]*harness.Fabric, []harness.Config) {
	configs := harness.PartConfigs(t, 3, harness.Config{Unprivileged: true})
	return harness.UpParts(t, configs), configs
}

func softib(f *harness.Fabric, line string) *harness.Cmd { return f.Softib(strings.Fields(line)...) }

func faulty(f *harness.Fabric) string {
	var links []struct{ A, Cause string }
	softib(f, "link list --faulty --json").JSON(&links)
	return fmt.Sprint(links)
}

func managers(f *harness.Fabric) string {
	var list []struct{ At, State string }
	softib(f, "sm status --json").JSON(&list)
	return fmt.Sprint(list)
}

func pingpong(f *harness.Fabric) { f.Pair("node3", "node1", "ibv_rc_pingpong", "-e", "-c", "-n", "20") }

func moveData(f *harness.Fabric) {
	for _, program := range []string{"ib_write_bw -s 1048576", "ib_read_bw -s 300000", "ib_atomic_lat", "ib_send_bw -c UD"} {
		f.Pair("node3", "node1", strings.Fields(program+" -F -n 20")...)
	}
}

func TestAConnectXWorksAcrossParts(t *testing.T) {
	f := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{Model: "connectx6"}))[0]
	for _, host := range []string{"node1", "node3"} {
		harness.Contains(t, f.On(host, "ibv_devices").Output(), "mlx5_0")
	}
	moveData(f)
	pingpong(f)
}

func TestPartsAreOneFabric(t *testing.T) {
	parts, _ := threeParts(t)
	harness.Contains(t, parts[0].Daemon.Printed(), "Part 1 of 3 is up. Still to join: 2, 3.")
	f := parts[2]
	f.WriteFile("found.topo", f.On("node4", "ibnetdiscover").Output())
	f.WriteFile("default.yaml", softib(f, "topo convert").Output())
	softib(f, "topo diff default.yaml found.topo").Output()
	if got := softib(f, "save").Output(); got != softib(f, "topo convert").Output() {
		t.Errorf("it is saved as:\n%s", got)
	}
	if got := managers(f); got != "[{leaf1 master} {leaf2 standby}]" {
		t.Errorf("the managers are %s", got)
	}
	moveData(f)
	harness.Contains(t, softib(f, "status").Output(), "8, all active", "joined", "here")
	softib(parts[1], "down").Output()
	for _, part := range parts {
		part.Daemon.Output()
	}
}

func TestNodesAreReplacedAcrossParts(t *testing.T) {
	parts, _ := threeParts(t)
	f := parts[2]
	for _, node := range []string{"spine1", "leaf2", "leaf1", "node3"} {
		softib(f, "node replace "+node).Output()
		if got := faulty(f); got != "[]" {
			t.Fatalf("after %s was replaced, the faulty links are %s", node, got)
		}
	}
	harness.Contains(t, softib(f, "status").Output(), "8, all active")
	pingpong(f)
}

func TestCommandsReachOtherParts(t *testing.T) {
	parts, _ := threeParts(t)
	f := parts[2]
	for _, uplink := range []string{"leaf1:3", "leaf2:4"} {
		softib(f, "link down "+uplink).Output()
		if got, want := faulty(parts[1]), "[{"+uplink+" pulled}]"; got != want {
			t.Errorf("the faulty links are %s, want %s", got, want)
		}
		pingpong(f)
		harness.Contains(t, softib(f, "link up "+uplink).Output(), "Active")
	}
	harness.Contains(t, softib(f, "link degrade leaf2:4 --width 1x").Output(), "1xQDR", "Active")
	harness.Contains(t, softib(f, "link list spine2:2").Output(), "1xQDR")
	softib(f, "node down spine2").Output()

	capture := f.Capture("leaf2:3")
	softib(f, "fault drop leaf2:3 --filter from=node1,op=send --limit 1").Output()
	pingpong(f)
	harness.Contains(t, softib(parts[0], "why node1").Output(), "injected fault lost the packet [node1 to node3]")
	var faults []struct{ Hits int }
	if softib(parts[0], "fault clear --json").JSON(&faults); fmt.Sprint(faults) != "[{1}]" {
		t.Errorf("the faults are %v", faults)
	}
	softib(f, "fault drop node1 node3 --filter op=write --limit 1").Output() // each of their parts counts for itself
	file := capture.Stop()
	harness.WellFormed(t, file)
	if sends := len(harness.Tshark(t, file, "infiniband.bth.opcode == 0")); sends < 39 {
		t.Errorf("the capture has %d sends", sends)
	}
	harness.Contains(t, softib(f, "counter show node3").Output(), "PortRcvData")
}

func TestExecInAnotherPart(t *testing.T) {
	parts, _ := threeParts(t)
	f := parts[2]
	input := strings.Repeat(rand.Text(), 50000)
	cmd := f.On("node3", "sh", "-c", "cat; softib exec node1 hostname </dev/null >&2; exit 42")
	cmd.Stdin = strings.NewReader(input)
	if r := cmd.Run(); r != (harness.Result{Stdout: input, Stderr: "node1\n", Status: 42}) {
		t.Errorf("status %d, %d bytes of %d, and %q", r.Status, len(r.Stdout), len(input), r.Stderr)
	}
	harness.Contains(t, softib(f, "exec -t node1 tty").Output(), "/dev/pts/")
	if r := softib(f, "exec node1 absent").Fails("absent"); r.Status != 127 {
		t.Error(r)
	}
	harness.Contains(t, f.Command("sh", "-c", "softib exec node1 yes | head -1").Output(), "y\n")

	// A signal does not wait behind input that the program never reads.
	cmd = f.On("node1", "sh", "-c", `trap "exit 9" TERM; echo ready; while :; do sleep 0.05; done`)
	cmd.Stdin = strings.NewReader(input)
	p := cmd.Start()
	p.WaitFor("ready")
	p.Signal(syscall.SIGTERM)
	if r := p.Wait(); r.Status != 9 {
		t.Error(r)
	}
}

// startTransfer starts one that compares every byte, and returns what ends it.
func startTransfer(t *testing.T, f *harness.Fabric) (finish func()) {
	program := harness.Compile(t, "cc", filepath.Join(harness.Root(), "test/verbs/testdata/transfer.c"), "-libverbs")
	socket := filepath.Join(f.Work, rand.Text())
	cmd := f.On("node1", program, "client", socket)
	input, feed := io.Pipe()
	cmd.Stdin = input
	server, client := f.On("node3", program, "server", socket).Start(), cmd.Start()
	client.WaitFor("running")
	return func() {
		feed.Close()
		harness.Contains(t, client.Output()+server.Output(), "exact\nexact\n")
	}
}

func TestAPartDiesAndComesBack(t *testing.T) {
	parts, configs := threeParts(t)
	f := parts[0]
	// The transfer starts on the only spine, so that it has routes there.
	softib(f, "node down spine2").Output()
	finish := startTransfer(t, f)
	softib(f, "node up spine2").Output()
	softib(f, "counter set spine1 PortXmitData=0").Output()
	harness.Eventually(t, "the transfer is seen on spine1", func() bool {
		var ports []struct{ Counters struct{ PortXmitData int } }
		softib(f, "counter show spine1 --json").JSON(&ports)
		return ports[0].Counters.PortXmitData+ports[1].Counters.PortXmitData > 100_000
	})
	parts[2].Daemon.Kill()
	finish()
	harness.Eventually(t, "its cables are down", func() bool { return faulty(f) == "[{leaf1:3 part away} {leaf2:3 part away}]" })
	softib(f, "counter show spine1").Fails("spine1 is in part 3, which is not running")

	harness.Up(t, configs[2])
	softib(f, "node down spine2").Output()
	pingpong(f)
}

func TestTheStandbyOutlivesTheMastersPart(t *testing.T) {
	harness.Long(t)
	parts, configs := threeParts(t)
	parts[0].Daemon.Kill()
	harness.Eventually(t, "the standby is master", func() bool { return managers(parts[1]) == "[{leaf2 master}]" })
	softib(parts[1], "link down node4").Output()
	harness.Contains(t, softib(parts[1], "link up node4").Output(), "Active")
	parts[1].Pair("node4", "node3", "ibv_rc_pingpong", "-e", "-n", "5")
	harness.Up(t, configs[0])
	pingpong(parts[1])
}

// Each part has too many hosts to start all their networks, so node40 starts only because node1 asks for it.
func TestIPoIBCrossesParts(t *testing.T) {
	const file = "version: 1\nleaf-spine: {leaves: 2, spines: 1, hosts-per-leaf: 20}"
	f := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{Text: file, Args: []string{"--isolate"}}))[0]
	harness.Contains(t, f.On("node1", "ping", "-c", "1", "-w", "60", "node40").Output(), "bytes from node40")
}

func TestPartsStartInAnyOrder(t *testing.T) {
	configs := harness.PartConfigs(t, 3, harness.Config{})
	slices.Reverse(configs)
	pingpong(harness.UpParts(t, configs)[0])
}

func TestAPartThatDoesNotBelongIsRefused(t *testing.T) {
	configs := harness.PartConfigs(t, 2, harness.Config{})
	first, second := harness.Up(t, configs[0]), harness.New(t, harness.Config{})
	up := func(args ...string) *harness.Cmd {
		return second.Softib(slices.Concat([]string{"up"}, configs[1].Args, args)...)
	}
	up("--secret-file", second.WriteFile("other", "another secret altogether")).Fails("part 1 at 127.0.0.1:", "different secret")
	up("--secret-file", second.WriteFile("short", "short")).Fails("needs at least 16")
	up("-f", second.WriteFile("two.net", "Hca 1 \"a\"\n[1] \"b\"[1]\n\nHca 1 \"b\"\n[1] \"a\"[1]\n")).Fails("different fabric")
	up("--part", "1/2").Fails("is part 1 already running?")
	up("--part", "3/2").Fails("is not a part")
	first.Daemon.WaitFor("different fabric")
	first.On("node3", "true").Fails("node3 is in part 2")
}
