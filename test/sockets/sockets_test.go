//go:build linux

package sockets

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A scene is a fabric and one port.
type scene struct {
	*harness.Fabric
	script, port string
}

func newScene(t *testing.T, config harness.Config) scene {
	script, err := os.ReadFile("testdata/peer.py")
	if err != nil {
		t.Fatal(err)
	}
	f := harness.Up(t, config)
	return scene{f, f.WriteFile("peer.py", string(script)), strconv.Itoa(harness.FreePort(t))}
}

func (s scene) peer(host, rules string, args ...string) *harness.Cmd {
	return s.On(host, append([]string{"/usr/bin/python3", s.script}, args...)...).Setenv("PORT="+s.port, "SOFTIB_SDP="+rules)
}

func (s scene) serve(rules, name string) *harness.Process {
	server := s.peer("node3", rules, name).Start()
	server.WaitFor("listening")
	return server
}

// carried returns the bytes that node1 has sent into the fabric, and received from it.
func (s scene) carried() (n int) {
	for _, counter := range []string{"port_xmit_data", "port_rcv_data"} {
		words, _ := strconv.Atoi(strings.TrimSpace(s.On("node1", "cat", "/sys/class/infiniband/softib0/ports/1/counters/"+counter).Output()))
		n += 4 * words
	}
	return n
}

func TestRulesChooseSDPAndEitherSideFallsBack(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Config{Unprivileged: true})
	for _, c := range []struct {
		server, client string
		sdp            bool
	}{
		{"all", "all", true}, {"port=" + s.port, "program=python*, to=node3", true},
		{"", "all", false}, {"all", "", false}, {"all", "to=node2; program=curl", false},
	} {
		before, server := s.carried(), s.serve(c.server, "echo_server")
		names := s.peer("node1", c.client, "echo_client", "node3").Output()
		server.Output()
		if carried := s.carried() - before; (carried > 10e6) != c.sdp || names != "127.1.0.1 to 127.1.0.3\n" {
			t.Errorf("%+v: the fabric carried %d bytes, and the server saw %q", c, carried, names)
		}
	}

	s.serve("all", "echo_server")
	s.peer("node1", "all", "polled_client", "node3").Output()
	harness.Contains(t, s.Softib("why").Output(), "stays on TCP: the program added it to an epoll set")
	s.On("node1", "true").Setenv("SOFTIB_SDP=prot=80").Fails(`SOFTIB_SDP: "prot=80"`, "port=N")
}

func TestStreamStopsWithTheCableAndResumesAndIsReset(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Config{})
	server, client := s.serve("all", "wait_server"), s.peer("node1", "all", "wait_client", "node3").Start()
	client.WaitFor("connected")
	s.Softib("link", "down", "node3").Output()
	client.Signal(syscall.SIGUSR1)
	client.WaitFor("sent")
	s.peer("node2", "all", "echo_client", "node3").Fails("No route to host")
	if strings.Contains(server.Printed(), "news") {
		t.Fatal("data arrived without a cable")
	}
	s.Softib("link", "up", "node3").Output()
	server.WaitFor("got news")
	s.Softib("fault", "qp", "node1").Output()
	server.Output()
	client.Output()
}

func TestWritesOfAllSizesKeepTheirOrder(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Config{})
	server := s.serve("all", "mixed_server")
	s.peer("node1", "", "mixed_client", "node3").Output()
	server.Output()
}

func TestOptionsOutliveConnectAndAccept(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Config{})
	server := s.serve("all", "impatient_server")
	s.peer("node1", "all", "impatient_client", "node3").Output()
	server.Output()
}

func TestUrgentData(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Config{})
	if s.peer("node1", "", "unix_urgent").Run().Status != 0 {
		t.Skip("this kernel has no urgent data on Unix sockets")
	}
	server, capture := s.serve("all", "urgent_server"), s.Capture("node1")
	s.peer("node1", "all", "urgent_client", "node3").Output()
	server.Output()
	if found := harness.Tshark(t, capture.Stop(), "infiniband.bth.opcode == 4 and infiniband_sdp.bsdh.flags & 1"); len(found) != 3 {
		t.Errorf("tshark finds %d messages with OOB_PRES", len(found))
	}
}

func TestIperfAndCurl(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{nil, {"--isolate"}} {
		// The fabric's own rules hold for programs that have none.
		s := newScene(t, harness.Config{Args: args, Env: []string{"SOFTIB_SDP=program=iperf3; program=curl, to=node3; program=python3*"}})
		listening := func() bool { return strings.Contains(s.Softib("connections", "node3").Output(), "sdp:"+s.port) }
		server := s.On("node3", "iperf3", "-s", "-1", "-p", s.port).Start()
		server.WaitUntil("an SDP listener", listening)
		harness.Contains(t, s.On("node1", "iperf3", "-c", "node3", "-p", s.port, "-n", "20M", "-P", "2").Output(), "iperf Done")
		server.Output()
		if carried := s.carried(); carried < 15e6 {
			t.Errorf("%v: the fabric carried %d bytes", args, carried)
		}

		s.port = strconv.Itoa(harness.FreePort(t))
		text := strings.Repeat("0123456789abcdef", 100_000)
		name := filepath.Base(s.WriteFile("page.txt", text))
		s.On("node3", "/usr/bin/python3", "-u", "-m", "http.server", s.port).Start().WaitFor("Serving")
		capture := s.Capture("node1")
		if s.On("node1", "curl", "-sS", "--noproxy", "*", "http://node3:"+s.port+"/"+name).Output() != text {
			t.Errorf("%v: the page differs", args)
		}
		if found := harness.Tshark(t, capture.Stop(), `infiniband_sdp.bsdh.mid == 0xff and frame contains "GET /page.txt"`); len(found) != 1 {
			t.Errorf("%v: tshark finds the request in %d SDP messages", args, len(found))
		}
	}
}

func TestRDSSockets(t *testing.T) {
	t.Parallel()
	for address, config := range map[string]harness.Config{"127.1.0.1": {Unprivileged: true}, "10.1.0.1": {Args: []string{"--isolate"}}} {
		s := newScene(t, config)
		server := s.serve("", "rds_server")
		harness.Contains(t, s.peer("node1", "", "rds_client", "node3").Output(), address)
		server.Output()
		if carried := s.carried(); carried < 10e6 {
			t.Errorf("the fabric carried %d bytes", carried)
		}
	}
}

func TestRDSControlMessages(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Config{})
	for _, name := range []string{"rdma", "congested"} {
		s.port = strconv.Itoa(harness.FreePort(t))
		server := s.serve("", name+"_server")
		s.peer("node1", "", name+"_client", "node3").Output()
		server.Output()
	}
	s.Softib("link", "down", "node4").Output()
	s.peer("node1", "", "cancelling_client", "node4").Output()
}

func TestQperf(t *testing.T) {
	t.Parallel()
	f, port := harness.Up(t, harness.Config{}), harness.FreePort(t)
	f.On("node3", "qperf", "-lp", strconv.Itoa(port)).Start().WaitListening(port)
	for test, figure := range map[string]string{"sdp_lat": "latency =", "sdp_bw": "bw =", "rds_lat": "latency =", "rds_bw": "bw ="} {
		r := f.On("node1", "qperf", "-lp", strconv.Itoa(port), "node3", "-t", "1", "-to", "60", "-v", test).Run()
		if r.Status != 0 || !strings.Contains(strings.Join(strings.Fields(r.Stdout), " "), figure) {
			t.Errorf("%s: %v", test, r)
		}
	}
}
