//go:build linux

package rdmacm

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func connections(f *harness.Fabric, host string) string {
	return f.Softib("connections", host).Output()
}

func awaitListener(f *harness.Fabric, server *harness.Process) {
	server.WaitUntil("the server to listen", func() bool { return strings.Contains(connections(f, "node3"), "listening") })
}

// call runs a client on node1, once its server on node3 listens.
func call(f *harness.Fabric, server *harness.Process, argv ...string) string {
	awaitListener(f, server)
	return f.On("node1", argv...).Output()
}

// finish waits for a server, and then until the fabric has seen that its listener is gone.
func finish(t *testing.T, f *harness.Fabric, server *harness.Process) {
	server.Output()
	harness.Eventually(t, "the listener to go", func() bool { return !strings.Contains(connections(f, "node3"), "listening") })
}

// Each has a server for node3, a client for node1, and what that prints.
var pairs = []struct{ server, client, want string }{
	{"rping -s -V -C 20 -S 65000", "rping -c -a node3 -V -C 20 -S 65000", ""},
	{"rping -s -a :: -V -C 2", "rping -c -a ::ffff:127.1.0.3 -v -V -C 2", "ping data: rdma-ping-1"},
	{"ucmatose -c 8", "ucmatose -s node3 -c 8", "return status 0"},
	{"ucmatose -m -t 8 -a 12", "ucmatose -s node3 -b node1 -m -t 8 -a 12", "return status 0"},
	{"udaddy -c 2", "udaddy -s node3 -c 2", "return status 0"},
	{"ucmatose -P ib", "ucmatose -P ib -s node3", "return status 0"},
	{"rdma_xserver", "rdma_xclient -s node3", "end 0"},
	{"rdma_server", "rdma_client -s node3", "end 0"},
	{"rstream -S 70000 -C 10 -T v -T b", "rstream -s node3 -S 70000 -C 10 -T v -T b", "custom"},
}

func runPairs(t *testing.T, f *harness.Fabric, bin string) {
	words := func(line string) []string {
		argv := strings.Fields(line)
		argv[0] = filepath.Join(bin, argv[0])
		return argv
	}
	for _, p := range pairs {
		server := f.On("node3", words(p.server)...).Start()
		harness.Contains(t, call(f, server, words(p.client)...), p.want)
		finish(t, f, server)
	}

	var receivers []*harness.Process
	for _, host := range []string{"node2", "node3"} {
		receiver := f.On(host, append([]string{"stdbuf", "-oL"}, words("mckey -m 239.1.1.1 -b "+host)...)...).Start()
		receiver.WaitFor("joined dgid: ff12:4001:ffff::f01:101")
		receivers = append(receivers, receiver)
	}
	f.On("node1", words("mckey -m 239.1.1.1 -b node1 -s -o")...).Output()
	for _, receiver := range receivers {
		harness.Contains(t, receiver.Output(), "data transfers complete")
	}
}

func TestStockPrograms(t *testing.T) {
	t.Parallel()
	harness.UpEachModel(t, harness.Config{Unprivileged: true}, func(t *testing.T, f *harness.Fabric) {
		runPairs(t, f, "")
		for _, program := range []string{"ib_write_bw", "ib_send_lat", "ib_read_bw"} {
			port := strconv.Itoa(harness.FreePort(t))
			server := f.On("node3", program, "-R", "-n", "50", "-p", port).Start()
			harness.Contains(t, call(f, server, program, "-R", "-n", "50", "-p", port, "node3"), "rdma_cm QPs	 : ON", " 50 ")
			finish(t, f, server)
		}
		harness.Contains(t, call(f, f.On("node3", "cmtime").Start(), "cmtime", "-s", "node3"), "connect      :")
	})
}

func TestStockProgramsOfRDMACore65(t *testing.T) {
	t.Parallel()
	runPairs(t, harness.Up(t, harness.Config{}), filepath.Join(harness.RDMA65(t), "bin"))
}

func TestStockProgramsUnderOpenSM(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{Args: []string{"--sm", "none"}})
	f.On("node4", "opensm", "-f", "opensm.log").Setenv("OSM_TMP_DIR="+f.Work, "OSM_CACHE_DIR="+f.Work).Start().
		WaitUntil("the ports to be active", func() bool { return !strings.Contains(f.Softib("link", "list").Output(), "Init") })
	harness.Eventually(t, "OpenSM to answer", func() bool { return f.On("node1", "saquery", "-g").Run().Status == 0 })
	runPairs(t, f, "")
}

func TestQperf(t *testing.T) {
	t.Parallel()
	f, port := harness.Up(t, harness.Config{}), harness.FreePort(t)
	f.On("node3", "qperf", "-lp", strconv.Itoa(port)).Start().WaitListening(port)
	run := func(args string) string {
		return f.On("node1", append([]string{"qperf", "-lp", strconv.Itoa(port), "node3", "-t", "1", "-to", "60"}, strings.Fields(args)...)...).Output()
	}
	tests := "-cm 1 rc_lat rc_rdma_read_bw"
	if harness.IsLong() {
		tests += " -cm 0 rc_bw rc_bi_bw rc_lat uc_bw uc_lat ud_bw ud_lat rc_rdma_read_lat rc_rdma_write_bw rc_rdma_write_lat" +
			" uc_rdma_write_bw rc_compare_swap_mr rc_fetch_add_mr ver_rc_compare_swap ver_rc_fetch_add"
	}
	if output := run(tests); strings.Count(output, ":\n") != len(regexp.MustCompile(`\w+_\w+`).FindAllString(tests, -1)) {
		t.Errorf("some tests have no result:\n%s", output)
	}
}

func TestTsharkDecodesTheExchange(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{})
	capture := f.Capture("node1")
	server := f.On("node3", "rping", "-s", "-C", "1").Start()
	call(f, server, "rping", "-c", "-a", "node3", "-C", "1")
	finish(t, f, server)
	call(f, f.On("node3", "udaddy").Start(), "udaddy", "-s", "node3")
	f.On("node1", "rdma_client", "-s", "node2").Fails("refused")
	file := capture.Stop()
	harness.WellFormed(t, file)
	lines := harness.Tshark(t, file, "infiniband.mad", "_ws.col.Info",
		"infiniband.cm.req.serviceid.dport", "infiniband.cm.req.ip_cm.sip4", "infiniband.cm.req.ip_cm.dip4", "infiniband.cm.rej.reason")
	harness.Contains(t, strings.Join(lines, "\n"), "SubnAdmGetResp(PathRecord)", "ConnectRequest\t0x1c06\t127.1.0.1\t127.1.0.3", "ConnectReply",
		"ReadyToUse", "DisconnectRequest", "DisconnectReply", "ServiceIDResReq", "ConnectReject\t\t\t\t0x0008")
}

func TestCallsThatNoStockProgramMakes(t *testing.T) {
	t.Parallel()
	program := harness.Compile(t, "cc", "testdata/api.c", "-lrdmacm", "-libverbs")
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		harness.Contains(t, f.On("node1", program).Output(), "done")
		harness.Contains(t, f.Softib("why").Output(), "nothing listens for the service", "backlog is full")
	})
}

func TestConnectWriteDisconnectCycles(t *testing.T) {
	t.Parallel()
	harness.UpEachModel(t, harness.Config{}, cycleConnections)
}

func cycleConnections(t *testing.T, f *harness.Fabric) {
	count := "300"
	if harness.IsLong() {
		count = "10000"
	}
	program := harness.Compile(t, "cc", "testdata/cycles.c", "-lrdmacm", "-libverbs")
	server := f.On("node3", program, count).Start()
	server.WaitFor("listening")
	client := f.On("node1", program, count, "node3")
	client.Timeout *= 3
	harness.Contains(t, client.Output(), "done")
	harness.Contains(t, server.Output(), "done")
	if peak := f.Daemon.PeakMemory(); peak > 150e6 {
		t.Errorf("the fabric grew to %d MB", peak/1e6)
	}
}

func TestPeerOfAKilledProgramIsDisconnected(t *testing.T) {
	t.Parallel()
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		server := f.On("node3", "rping", "-s").Start()
		call(f, server, "true")
		client := f.On("node1", "rping", "-c", "-a", "node3").Start()
		established := regexp.MustCompile(`tcp:7174 +established +0x11 +3 +0x11`)
		client.WaitUntil("a connection", func() bool { return established.MatchString(connections(f, "node1")) })
		client.Kill()
		// A read that is under way finds the client's memory or its region gone, and may end the server first.
		server.WaitUntil("the server hears of it", func() bool {
			return regexp.MustCompile("DISCONNECT EVENT|completion failed status 1[01]").MatchString(server.Printed())
		})
		harness.Eventually(t, "the connection ends", func() bool { return !established.MatchString(connections(f, "node1")) })
	})
}
