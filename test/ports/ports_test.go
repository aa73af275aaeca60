//go:build linux

package ports

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

const refused = "ECONNREFUSED"

// The agent's call and ask print: the server's host, the client's address as the server saw it,
// for TCP the server's getsockname, and then the server's address as the client saw it.

func TestOwnPorts(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{Unprivileged: true})
	for name, test := range map[string]func(scene){
		"one TCP server": oneTCPServer, "two TCP servers": twoTCPServers, "UDP": datagrams,
		"loopback on each host": loopbackOnEachHost, "IPv6": overIPv6, "any port": anyPort,
		"the machine's server": machinesServer, "servers that end": serversThatEnd,
		"second binds": secondBinds, "old connections": oldConnections, "guests": guests, "iperf3": iperf3,
	} {
		t.Run(name, func(t *testing.T) { test(newScene(t, f)) })
	}
}

func oneTCPServer(s scene) {
	node1, node3, out := s.agent("node1"), s.agent("node3"), s.agent(outside)
	node3.want("serve(TCP, '0.0.0.0')", "0.0.0.0:P")
	node1.want("call('node3')", "node3 127.1.0.1 127.1.0.3:P at 127.1.0.3:P")
	node1.want("call('node3', timeout=60)", "node3 127.1.0.1 127.1.0.3:P at 127.1.0.3:P")
	out.want("call('127.1.0.3')", "node3 127.0.0.1 127.1.0.3:P at 127.1.0.3:P")
	for _, a := range []*agent{node1, node3, out} {
		a.want("call('127.1.0.2')", refused)
		a.want("call('127.1.0.1', timeout=60)", refused)
		a.want("call('127.1.0.99')", refused)
		a.want("call('localhost')", "node3 127.0.0.1 127.0.0.1:P at 127.0.0.1:P")
		a.want("call('::1')", refused)
	}
	node1.want("bound(TCP, '127.1.0.2')", "EADDRNOTAVAIL")
}

func twoTCPServers(s scene) {
	node1, node3, node4, out := s.agent("node1"), s.agent("node3"), s.agent("node4"), s.agent(outside)
	node3.want("serve(TCP, '0.0.0.0', SO_REUSEPORT)", "0.0.0.0:P")
	node4.want("serve(TCP, '::', SO_REUSEPORT)", ":::P")
	node1.want("serve(TCP, 'node1')", "127.1.0.1:P")
	for _, a := range []*agent{node1, node3, out} {
		a.reaches("call('127.1.0.3')", "node3")
		a.reaches("call('127.1.0.4')", "node4")
		a.reaches("call('127.1.0.1')", "node1")
		a.reaches("call('::1')", "node4")
	}
	node3.reaches("call('127.0.0.1')", "node3")
	node4.reaches("call('127.0.0.1')", "node4")
	node1.want("call('127.0.0.1')", refused)
	out.want("call('127.0.0.1')", refused)
	node3.exit()
	node1.want("call('node3')", refused)
	node1.reaches("call('127.0.0.1')", "node4")
	out.reaches("call('127.0.0.1')", "node4")
}

func datagrams(s scene) {
	node1, node3, node4, out := s.agent("node1"), s.agent("node3"), s.agent("node4"), s.agent(outside)
	node3.want("serve(UDP, '0.0.0.0')", "0.0.0.0:P")
	ways := []string{"", ", connected=True", ", s=bound(UDP, '', port=0)", ", connected=True, s=bound(UDP, '', port=0)"}
	for _, way := range ways {
		node1.want("ask('node3'"+way+")", "node3 127.1.0.1 from 127.1.0.3:P")
		node1.want("ask('127.0.0.1'"+way+")", "node3 127.0.0.1 from 127.0.0.1:P")
		out.want("ask('127.0.0.1'"+way+")", "node3 127.0.0.1 from 127.0.0.1:P")
	}
	node1.want("ask('node2', connected=True)", refused)
	node1.want("ask('node3', s=bound(UDP, ''))", "node3 127.1.0.1 from 127.1.0.3:P")
	node4.want("serve(UDP, '::', SO_REUSEADDR)", ":::P")
	for _, way := range ways {
		node1.want("ask('node4'"+way+")", "node4 ::ffff:127.1.0.1 from 127.1.0.4:P")
		node3.want("ask('127.0.0.1'"+way+")", "node3 127.0.0.1 from 127.0.0.1:P")
		node4.want("ask('127.0.0.1'"+way+")", "node4 ::ffff:127.0.0.1 from 127.0.0.1:P")
	}
	node1.want("ask('::1')", "node4 ::ffff:127.0.0.1 from ::1:P")
}

func loopbackOnEachHost(s scene) {
	node1, node3, node4, out := s.agent("node1"), s.agent("node3"), s.agent("node4"), s.agent(outside)
	for _, a := range []*agent{node3, node4} {
		a.want("serve(TCP, '127.0.0.1', SO_REUSEADDR, SO_REUSEPORT)", "127.0.0.1:P")
		a.want("serve(UDP, '127.0.0.1', SO_REUSEADDR)", "127.0.0.1:P")
	}
	for _, a := range []*agent{node3, node4} {
		a.want("call('127.0.0.1')", a.where+" 127.0.0.1 127.0.0.1:P at 127.0.0.1:P")
		a.want("ask('127.0.0.1')", a.where+" 127.0.0.1 from 127.0.0.1:P")
		a.reaches("ask('127.0.0.1', connected=True)", a.where)
		a.want("bound(TCP, '0.0.0.0')", "EADDRINUSE")
		node1.want("call('"+a.where+"')", refused)
	}
	node1.want("call('127.0.0.1')", refused)
	node3.exit()
	out.reaches("call('127.0.0.1')", "node4")
	out.reaches("ask('127.0.0.1')", "node4")
}

func overIPv6(s scene) {
	node1, node3, node4, out := s.agent("node1"), s.agent("node3"), s.agent("node4"), s.agent(outside)
	node3.want("serve(TCP, '::', IPV6_V6ONLY)", ":::P")
	node1.want("call('node3')", refused)
	node3.want("serve(TCP, '0.0.0.0')", "0.0.0.0:P")
	node1.reaches("call('node3')", "node3")
	node1.want("call('::1')", "node3 ::1 ::1:P at ::1:P")
	node4.want("serve(TCP, '::1')", "::1:P")
	node4.want("call('::1')", "node4 ::1 ::1:P at ::1:P")
	node3.want("call('::1')", "node3 ::1 ::1:P at ::1:P")
	node3.exit()
	out.want("call('::1')", "node4 ::1 ::1:P at ::1:P")
}

func anyPort(s scene) {
	node1, node3, out := s.agent("node1"), s.agent("node3"), s.agent(outside)
	port := node3.eval("serve(TCP, '0.0.0.0', port=0)")
	node1.reaches("call('node3', "+port+")", "node3")
	node1.want("call('node2', "+port+")", refused)
	out.reaches("call('127.0.0.1', "+port+")", "node3")
	out.reaches("call('127.1.0.3', "+port+")", "node3")

	port = node3.eval("serve(UDP, '0.0.0.0', port=0)")
	node1.want("ask('node3', "+port+", connected=True)", "node3 127.1.0.1 from 127.1.0.3")
	node1.want("ask('node3', "+port+")", "node3 127.1.0.1 from 127.1.0.3")
	node3.want("first_to_arrive(bound(UDP, '', port=0), 'node2', 'node3')", "node3")

	port = node3.eval("(s := bound(UDP, '', port=0)).getsockname()[1]")
	out.want("[new(UDP, '').sendto(a.encode(), (a, "+port+")) for a in ['127.1.0.2', '127.1.0.3']]", "[9, 9]")
	node3.want("s.recv(100).decode()", "127.1.0.3")
}

func machinesServer(s scene) {
	node1, node3, out := s.agent("node1"), s.agent("node3"), s.agent(outside)
	machine := out.eval("gethostname()")
	out.want("serve(TCP, '0.0.0.0', SO_REUSEPORT)", "0.0.0.0:P")
	out.want("serve(UDP, '127.0.0.1')", "127.0.0.1:P")
	node1.reaches("call('127.0.0.1')", machine)
	node1.reaches("ask('127.0.0.1')", machine)
	node1.want("call('node3')", refused)
	node3.want("serve(TCP, '0.0.0.0', SO_REUSEPORT)", "0.0.0.0:P")
	node1.want("call('node3')", "node3 127.1.0.1 127.1.0.3:P at 127.1.0.3:P")
	node3.reaches("call('127.0.0.1')", "node3")
	node1.reaches("call('127.0.0.1')", machine)
}

func serversThatEnd(s scene) {
	node1, node3, out := s.agent("node1"), s.agent("node3"), s.agent(outside)
	node3.eval("(end := serve_in_child('0.0.0.0'))")
	node1.reaches("call('node3')", "node3")
	node1.reaches("call('127.0.0.1')", "node3")
	node3.want("bound(TCP, '0.0.0.0', SO_REUSEADDR)", "EADDRINUSE")
	node3.want("os.close(end) or os.wait()[1]", "0")
	node1.want("call('node3')", refused)
	node1.want("call('127.0.0.1')", refused)

	node3.want("listening(TCP, '0.0.0.0', SO_REUSEADDR).close()", "None")
	harness.Eventually(s.t, "the machine has its port back", func() bool {
		return out.eval("listening(TCP, '0.0.0.0', SO_REUSEADDR).close()") == "None"
	})
}

// secondBinds takes Linux itself as the judge, also while another host has the port.
func secondBinds(s scene) {
	const all = "second_binds('127.1.0.3')"
	want := strings.Split(s.agent(outside).eval(all), ";")
	node3, node4 := s.agent("node3"), s.agent("node4")
	compare := func() {
		got := strings.Split(node3.eval(all), ";")
		if len(got) != len(want) || len(got) < 100 {
			s.t.Fatalf("got %v", got)
		}
		for i := range want {
			if got[i] != want[i] {
				s.t.Errorf("on a host %s, outside %s", got[i], want[i])
			}
		}
	}
	compare()
	node4.want("len([serve(kind, a, SO_REUSEPORT) for kind in (TCP, UDP) for a in ('127.0.0.1', '::1', '::')])", "6")
	compare()
}

func oldConnections(s scene) {
	node1, node3 := s.agent("node1"), s.agent("node3")
	node3.eval("(s := listening(TCP, '0.0.0.0'))")
	node1.eval("(c := create_connection(('node3', P)))")
	node3.want("s.accept()[0].close() or s.close()", "None")
	node1.want("c.recv(1) or c.close()", "None")
	node3.want("bound(TCP, '0.0.0.0')", "EADDRINUSE")
	node1.want("serve(TCP, '0.0.0.0')", "0.0.0.0:P")
}

func guests(s scene) {
	s.Softib("guest", "add", "vm1", "node3").Output()
	node1, node3, vm1 := s.agent("node1"), s.agent("node3"), s.agent("vm1")
	node3.want("serve(TCP, '0.0.0.0')", "0.0.0.0:P")
	node1.want("call('vm1')", refused)
	vm1.want("serve(TCP, '0.0.0.0')", "0.0.0.0:P")
	node1.reaches("call('vm1')", "vm1")
	vm1.reaches("call('node3')", "node3")
}

func iperf3(s scene) {
	port := strconv.Itoa(s.port)
	for _, host := range []string{"node3", "node4"} {
		s.On(host, "iperf3", "-s", "-p", port, "--forceflush").Start().WaitFor("listening")
	}
	harness.Contains(s.t, s.On("node1", "iperf3", "-c", "node3", "-p", port, "-n", "1M").Output(), "local 127.1.0.1", "receiver")
	harness.Contains(s.t, s.On("node1", "iperf3", "-c", "node4", "-p", port, "-u", "-b", "100M", "-n", "100K").Output(), "receiver")
}

func TestPingPongsOnOnePort(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Up(t, harness.Config{}))
	pingPong := []string{"ibv_rc_pingpong", "-e", "-n", "5", "-p", strconv.Itoa(s.port)}
	servers := map[string]*harness.Process{}
	for _, n := range []int{3, 4} {
		server := s.On(fmt.Sprint("node", n), pingPong...).Start()
		server.WaitUntil("it listened", func() bool {
			return s.Command("ss", "-Hltn", fmt.Sprintf("src 127.1.0.%d:%d", n, s.port)).Output() != ""
		})
		servers[fmt.Sprint("node", n)] = server
	}
	s.On("node1", append(pingPong, "node2")...).Fails("Couldn't connect")
	for host, server := range servers {
		s.On("node1", append(pingPong, host)...).Output()
		harness.Contains(t, server.Output(), "iters in")
	}
}

// Datagram rsockets choose their adapter by the source address of a UDP socket.
func TestDatagramRsockets(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Up(t, harness.Config{}))
	port := strconv.Itoa(s.port)
	s.On("node3", "udpong", "-b", "node3", "-p", port).Start().WaitUntil("it was bound", func() bool {
		return s.Command("ss", "-Hlun", "src 127.1.0.3:"+port).Output() != ""
	})
	harness.Contains(t, s.On("node1", "udpong", "-s", "node3", "-p", port, "-C", "10").Output(), "custom")
}

func TestTwoFabricsOnOneMachine(t *testing.T) {
	t.Parallel()
	a := newScene(t, harness.Up(t, harness.Config{}))
	b := scene{harness.Up(t, harness.Config{Text: "version: 1\nswitches: s\nhosts: [b1, b2]\nlinks: [b1 s, b2 s]\n"}), t, a.port}
	node1, b1 := a.agent("node1"), b.agent("b1")
	a.agent("node2").want("[serve(kind, '0.0.0.0', SO_REUSEPORT) for kind in (TCP, UDP)][0]", "0.0.0.0:P")
	b1.want("call('b2')", refused)
	b.agent("b2").want("[serve(kind, '0.0.0.0', SO_REUSEPORT) for kind in (TCP, UDP)][0]", "0.0.0.0:P")
	for client, server := range map[*agent]string{node1: "node2", b1: "b2"} {
		client.want("call('127.1.0.2')", server+" 127.1.0.1 127.1.0.2:P at 127.1.0.2:P")
		client.want("ask('127.1.0.2')", server+" 127.1.0.1 from 127.1.0.2:P")
		client.reaches("ask('127.1.0.2', connected=True)", server)
		client.reaches("call('127.0.0.1')", server)
	}
}

func TestWherePidfdGetfdIsForbidden(t *testing.T) {
	t.Parallel()
	f := harness.New(t, harness.Config{})
	f.Command(harness.LikeDocker(t), harness.Binary(t), "up").Start().WaitFor(" is up")
	for name, test := range map[string]func(scene){
		"two TCP servers": twoTCPServers, "servers that end": serversThatEnd, "old connections": oldConnections, "iperf3": iperf3,
	} {
		t.Run(name, func(t *testing.T) { test(newScene(t, f)) })
	}
}
