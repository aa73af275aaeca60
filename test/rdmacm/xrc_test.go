//go:build linux

package rdmacm

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestConnectXWithEachRDMACore(t *testing.T) {
	t.Parallel()
	t.Run("Debian's", func(t *testing.T) { connectsOnConnectX(t, "") })
	t.Run("65", func(t *testing.T) {
		prefix := harness.RDMA65(t)
		connectsOnConnectX(t, filepath.Join(prefix, "bin"), "LD_LIBRARY_PATH="+filepath.Join(prefix, "lib"))
	})
}

func connectsOnConnectX(t *testing.T, bin string, env ...string) {
	f := harness.Up(t, harness.Config{Model: "connectx6", Env: env})
	for _, program := range []string{"ib_send_lat", "ib_write_bw", "ib_read_bw", "ib_atomic_lat"} {
		port := strconv.Itoa(harness.FreePort(t))
		server := f.On("node3", program, "-R", "-n", "20", "-p", port).Start()
		harness.Contains(t, call(f, server, program, "-R", "-n", "20", "-p", port, "node3"), "rdma_cm QPs	 : ON", " 20 ")
		finish(t, f, server)
	}

	client := filepath.Join(bin, "rdma_xclient")
	server := f.On("node3", filepath.Join(bin, "rdma_xserver"), "-c", "x").Start()
	capture := f.Capture("node1")
	harness.Contains(t, call(f, server, client, "-c", "x", "-s", "node3"), "end 0")
	finish(t, f, server)
	file := capture.Stop()
	// The REQ has the extended transport, and the REP has the receive QP's number in place of an RD context's.
	// The capture is not held to WellFormed, because tshark takes any service of the IB port space for SDP.
	for _, filter := range []string{
		"infiniband.cm.req.transpsvctype == 3 && infiniband.cm.req.ext_transport == 1",
		"infiniband.cm.rep.localqpn == 0 && infiniband.cm.rep.localeecn != 0",
	} {
		if len(harness.Tshark(t, file, filter)) == 0 {
			t.Errorf("no packet has %s", filter)
		}
	}

	rc := f.On("node3", filepath.Join(bin, "rdma_xserver")).Start()
	awaitListener(f, rc)
	f.On("node1", client, "-c", "x", "-s", "node3").Fails("refused")
}
