//go:build linux

package verbs

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

const connectX = "connectx6"

// withEachRDMACore gives test the folder of rdma-core's programs, and the environment for others.
func withEachRDMACore(t *testing.T, test func(t *testing.T, bin string, env []string)) {
	t.Run("Debian's rdma-core", func(t *testing.T) { test(t, "", nil) })
	t.Run("rdma-core 65", func(t *testing.T) {
		prefix := harness.RDMA65(t)
		test(t, filepath.Join(prefix, "bin"), []string{"LD_LIBRARY_PATH=" + filepath.Join(prefix, "lib")})
	})
}

func TestXRCCases(t *testing.T) {
	f, program := harness.Up(t, harness.Config{File: twoDevices, Model: connectX, Unprivileged: true}), compile(t, "xrc.c")
	withEachRDMACore(t, func(t *testing.T, _ string, env []string) { runCases(t, f, program, env...) })
	t.Run("private rings", func(t *testing.T) {
		runCases(t, f, program, "MLX_QP_ALLOC_TYPE=ANON", "MLX_CQ_ALLOC_TYPE=ANON", "MLX_SRQ_ALLOC_TYPE=ANON")
	})
	t.Run("strict", func(t *testing.T) {
		runCases(t, harness.Up(t, harness.Config{File: twoDevices, Model: connectX, Args: []string{"--strict"}}), program)
	})
	matches(t, f.Softib("why").Output(), `names SRQ 0x\w+, which is in another XRC domain`, `which is not in the XRC domain of QP 0x\w+`,
		`ibv_open_xrcd failed with EAGAIN.*lack O_CREAT`, `ibv_open_qp failed with EINVAL`)
	harness.Eventually(t, "the shared QPs to end with their processes", func() bool {
		return !strings.Contains(f.Softib("qps", "both").Output(), "XRC")
	})
}

func TestXRCUnderLoss(t *testing.T) {
	f := harness.Up(t, harness.Config{File: twoDevices, Model: connectX})
	for seed, filter := range []string{"srq=1-4", "transport=xrc,op=ack/read-response"} {
		f.Softib("fault", "drop", "both", "--filter", filter, "--rate", "0.03", "--seed", strconv.Itoa(seed+1)).Output()
	}
	f.On("both", compile(t, "xrc.c"), "one_connection_reaches_three_processes").Output()
	harness.Contains(t, f.Softib("why").Output(), "an injected fault", "sending again")
}

// xsrqPingPong runs a server with several clients.
func xsrqPingPong(t *testing.T, bin string, server func(...string) *harness.Cmd, name string, clients ...func(...string) *harness.Cmd) {
	port := harness.FreePort(t)
	argv := []string{filepath.Join(bin, "ibv_xsrq_pingpong"), "-e", "-n", "20", "-p", strconv.Itoa(port)}
	running := []*harness.Process{server(slices.Concat(argv, []string{"-c", strconv.Itoa(len(clients))})...).Start()}
	running[0].WaitListening(port)
	for _, client := range clients {
		running = append(running, client(slices.Concat(argv, []string{name})...).Start())
	}
	for _, p := range running {
		harness.Contains(t, p.Output(), "success")
	}
}

func on(f *harness.Fabric, host string) func(...string) *harness.Cmd {
	return func(argv ...string) *harness.Cmd { return f.On(host, argv...) }
}

func TestXRCStockPrograms(t *testing.T) {
	t.Parallel()
	withEachRDMACore(t, func(t *testing.T, bin string, env []string) {
		f := harness.Up(t, harness.Config{Model: connectX, Env: env})
		f.Softib("guest", "add", "vm1", "node3").Output()
		xsrqPingPong(t, bin, on(f, "node3"), "node3", on(f, "node1"), on(f, "node2"), on(f, "vm1"))
		perftest(t, f, "ib_send_lat -c XRC", "ib_write_lat -c XRC", "ib_read_lat -c XRC", "ib_atomic_lat -c XRC",
			"ib_send_bw -c XRC", "ib_write_bw -c XRC", "ib_read_bw -c XRC", "ib_atomic_bw -c XRC", "ib_send_bw -c XRC -b")
	})
}

func TestXRCInAGuest(t *testing.T) {
	f := harness.Up(t, harness.Config{Model: connectX})
	f.Softib("guest", "add", "vm1", "node3").Output()
	xsrqPingPong(t, "", on(f, "vm1"), "vm1", on(f, "node1"))

	port := harness.FreePort(t)
	f.On("vm1", "ibv_xsrq_pingpong", "-p", strconv.Itoa(port)).Start().WaitListening(port)
	matches(t, f.Softib("qps", "vm1").Output(), `XRC receive\s+INIT`, `XRC send\s+INIT`)
}

func TestXRCBetweenParts(t *testing.T) {
	parts := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{Model: connectX}))
	xsrqPingPong(t, "", on(parts[1], "node3"), "node3", on(parts[0], "node1"))
}

func TestTsharkDecodesXRC(t *testing.T) {
	f := harness.Up(t, harness.Config{Model: connectX})
	capture := f.Capture("node1", "--filter", "transport=xrc")
	perftest(t, f, "ib_write_bw -c XRC -m 1024 -s 3000")
	file := capture.Stop()
	harness.WellFormed(t, file)
	harness.Contains(t, harness.Command(t, "tshark", "-r", file, "-V").Output(),
		"(XRC) - RDMA WRITE First", "(XRC) - RDMA WRITE Middle", "(XRC) - RDMA WRITE Last", "(XRC) - Acknowledge")
	// tshark has no field for the XRCETH. It follows the LRH and the BTH in each packet of a request.
	const requests = "infiniband.bth.opcode <= 0xab"
	if all, named := harness.Tshark(t, file, requests), harness.Tshark(t, file, requests+" && frame[20:4] == 00:00:00:01"); len(named) != len(all) {
		t.Errorf("%d of %d packets name node3's first SRQ", len(named), len(all))
	}
}
