//go:build linux

package subnets

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func example(name string) string { return filepath.Join(harness.Root(), "examples", name) }

func portFile(f *harness.Fabric, host, name string) string {
	return strings.TrimSpace(f.On(host, "cat", "/sys/class/infiniband/softib0/ports/1/"+name).Output())
}

func gidOf(f *harness.Fabric, host string) string {
	return netip.MustParseAddr(portFile(f, host, "gids/0")).String()
}

// rping moves checked data over a connection that rdma_cm sets up.
func rping(t *testing.T, f *harness.Fabric, server, client string) {
	t.Helper()
	args := []string{"rping", "-C", "3", "-V", "-p", strconv.Itoa(harness.FreePort(t)), "-a", server}
	s := f.On(server, append(slices.Clone(args), "-s")...).Start()
	s.WaitUntil("the client connects", func() bool { return f.On(client, append(slices.Clone(args), "-c")...).Run().Status == 0 })
	s.Output()
}

func TestStrictWarnsOfAProgramThatIgnoresTheRouter(t *testing.T) {
	f := harness.Up(t, harness.Config{File: example("routers.yaml"), Args: []string{"--strict"}})
	f.Pair("node4", "node1", "ibv_rc_pingpong", "-g", "0", "-n", "2")
	f.Daemon.WaitFor("softib finds the router")
}

func TestStockProgramsCrossRouters(t *testing.T) {
	f := harness.Up(t, harness.Config{File: example("routers.yaml")})
	near, far := f.Capture("node1"), f.Capture("node4")
	f.Pair("node4", "node1", "ibv_rc_pingpong", "-g", "0", "-c", "-n", "20")

	filter := "infiniband.bth.opcode == 0 && infiniband.grh.sgid == " + gidOf(f, "node1")
	fields := []string{"infiniband.grh.hoplmt", "infiniband.invariant.crc", "infiniband.lrh.slid"}
	file := far.Stop()
	harness.WellFormed(t, file)
	sent, arrived := harness.Tshark(t, near.Stop(), filter, fields...), harness.Tshark(t, file, filter, fields...)
	if len(sent) != 20 || len(arrived) != 20 {
		t.Fatalf("%d first packets were sent and %d arrived", len(sent), len(arrived))
	}
	before, after := strings.Fields(sent[0]), strings.Fields(arrived[0])
	if before[0] != "64" || after[0] != "62" || before[1] != after[1] {
		t.Errorf("hop limit, ICRC and SLID went from %v to %v", before, after)
	}

	f.Pair("node4", "node1", "ibv_ud_pingpong", "-g", "0", "-c", "-n", "20")
	rping(t, f, "node4", "node1")
	paths := f.On("node1", "saquery", "-p", "--sgid-to-dgid", gidOf(f, "node1")+"-"+gidOf(f, "node4")).Output()
	harness.Contains(t, paths, gidOf(f, "node4"), "hop_flow_raw............0x40")

	f.Softib("link", "down", "router2:2").Output()
	server, client := f.StartPair("node4", "node1", "ibv_rc_pingpong", "-g", "0", "-n", "20")
	client.WaitFor("transport retry counter exceeded")
	server.Kill()
	harness.Contains(t, f.Softib("why", "node1").Output(), "knows no path to GID "+gidOf(f, "node4"))
}
