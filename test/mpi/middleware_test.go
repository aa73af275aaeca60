//go:build linux

package mpi

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// A service is a server on node3 and its client on node1.
type service struct {
	server, client string
	// ready is what the server prints once it listens, and done what the client prints at the end.
	ready, done string
}

func (s service) run(t *testing.T, f *harness.Fabric) {
	t.Helper()
	start := func(host, command string) *harness.Process {
		words := strings.Fields(command)
		harness.Require(t, words[0])
		return f.On(host, append([]string{"stdbuf", "-oL"}, words...)...).Start()
	}
	server := start("node3", s.server)
	server.WaitFor(s.ready)
	harness.Contains(t, start("node1", s.client).Output(), s.done)
	server.Output()
}

func ucxPerftest(t *testing.T, program string) {
	f := harness.Up(t, harness.Config{Env: []string{"UCX_TLS=rc_verbs,ud_verbs"}})
	tests := []string{"-d softib0:1 -x rc_verbs -t put_lat", "-d softib0:1 -x ud_verbs -t am_lat"}
	if harness.IsLong() {
		tests = append(tests, "-d softib0:1 -x rc_verbs -t am_bw -D zcopy -s 8000", "-d softib0:1 -x rc_verbs -t fadd",
			"-d softib0:1 -x rc_verbs -t get -D zcopy -s 100000", "-t tag_bw -s 300000")
	}
	for _, test := range tests {
		_, client := f.Pair("node3", "node1", append([]string{program, "-n", "30", "-w", "2", "-f"}, strings.Fields(test)...)...)
		if !regexp.MustCompile(`(?m)^\s+30\s+\d`).MatchString(client) || strings.Contains(client, "ERROR") {
			t.Errorf("%s:\n%s", test, client)
		}
	}
}

func TestUCX(t *testing.T) {
	t.Run("Debian", func(t *testing.T) { ucxPerftest(t, "ucx_perftest") })
	t.Run("conda-forge", func(t *testing.T) { ucxPerftest(t, filepath.Join(harness.MPI65(t), "bin", "ucx_perftest")) })
}

// dtest listens on a fixed TCP port, so the hosts have networks of their own.
func TestUDAPL(t *testing.T) {
	f := harness.Up(t, isolated)
	const dtest = "dtest -P ofa-v2-ib0 -b 65536 -B 10"
	service{dtest, dtest + " -h node3", "waiting for client connection", "DAPL Test Complete. PASSED"}.run(t, f)

	server := f.On("node3", "stdbuf", "-oL", "dapltest", "-T", "S", "-D", "ofa-v2-ib0").Start()
	server.WaitFor("Service Point Ready")
	transactions := "dapltest -T T -s node3 -D ofa-v2-ib0 -i 10 -V client SR 256 server RW 4096 client RR 4096 server SR 256"
	harness.Contains(t, f.On("node1", strings.Fields(transactions)...).Output(),
		"Total WQE", "Total RDMA Read", "Total RDMA Write")
}

func TestFio(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	verbs := []string{"write"}
	if harness.IsLong() {
		verbs = append(verbs, "read", "send")
	}
	for _, verb := range verbs {
		job := "fio --name=job --ioengine=rdma --bs=64k --size=1m --port=" + strconv.Itoa(harness.FreePort(t))
		// fio asks for no RNR retry, so the receiver's queue must hold all that is sent.
		service{job + " --rw=read --iodepth=16", job + " --rw=write --iodepth=4 --hostname=node3 --verb=" + verb, "waiting for connection", "io=1024KiB"}.run(t, f)
	}
}

// libfabric takes its addresses from the host's interfaces.
func TestLibfabric(t *testing.T) {
	t.Run("isolated", func(t *testing.T) { fabricPingPongs(t, harness.Up(t, isolated)) })
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		harness.Contains(t, f.On("node3", "fi_info", "-p", "verbs", "-t", "FI_EP_MSG", "-v").Output(), "fi_sockaddr_in://127.1.0.3:0")
		if shown := f.On("node3", "ip", "address").Output(); strings.Contains(shown, "127.1.0.3") {
			t.Errorf("a program without libfabric sees its interface:\n%s", shown)
		}
		fabricPingPongs(t, f)
	})
}

func fabricPingPongs(t *testing.T, f *harness.Fabric) {
	for _, endpoint := range []string{"msg", "rdm", "dgram"} {
		port := harness.FreePort(t)
		// Without a shared receive queue, rxm crashes if it sees the peer's disconnection before the last message.
		args := []string{"env", "FI_OFI_RXM_USE_SRX=1", "fi_pingpong", "-p", "verbs", "-e", endpoint, "-c", "-S", "1024"}
		server := f.On("node3", append(args, "-B", strconv.Itoa(port))...).Start()
		server.WaitUntil("it listened", func() bool {
			return strings.Contains(f.On("node3", "cat", "/proc/net/tcp").Output(), fmt.Sprintf(":%04X ", port))
		})
		harness.Contains(t, f.On("node1", append(args, "-P", strconv.Itoa(port), "node3")...).Output(), "=10")
		server.Output()
	}
}
