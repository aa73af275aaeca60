//go:build linux

package ports

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/softib/softib/test/harness"
)

// A machine is a network namespace, held open by a process.
type machine struct {
	*harness.Fabric
	pid string
}

func (m machine) enter(args ...string) *harness.Cmd {
	return m.Command("nsenter", append([]string{"--target", m.pid, "--user", "--net", "--preserve-credentials"}, args...)...)
}

// twoMachines joins 192.0.2.1 and 192.0.2.2 by a veth pair. Neither has any other network.
func twoMachines(t *testing.T) (a, b machine) {
	harness.Require(t, "unshare", "nsenter", "ip")
	a.Fabric, b.Fabric = harness.New(t, harness.Config{}), harness.New(t, harness.Config{})
	if r := a.Command("unshare", "--map-root-user", "--net", "true").Run(); r.Status != 0 {
		harness.Missing(t, "this machine forbids namespaces: %s", r)
	}
	hold := func(cmd *harness.Cmd) string {
		p := cmd.Start()
		p.WaitFor("ready")
		return strconv.Itoa(p.PID())
	}
	const wait = "ip link set lo up; echo ready; exec sleep 1000"
	a.pid = hold(a.Command("unshare", "--map-root-user", "--net", "sh", "-ec", wait))
	b.pid = hold(a.enter("unshare", "--net", "sh", "-ec", wait))
	a.enter("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", b.pid).Output()
	a.enter("sh", "-ec", "ip address add 192.0.2.1/24 dev eth0; ip link set eth0 up; ip route add default dev eth0").Output()
	b.enter("sh", "-ec", "ip address add 192.0.2.2/24 dev eth0; ip link set eth0 up; ip route add default dev eth0").Output()
	return a, b
}

func TestHostsAndAnotherMachine(t *testing.T) {
	t.Parallel()
	a, b := twoMachines(t)
	a.enter("softib", "up").Start().WaitFor(" is up")
	s := newScene(t, a.Fabric)
	node1, node3, far := s.agent("node1"), s.agent("node3"), s.agentBy("the other machine", b.enter)
	node3.eval("[serve(kind, '0.0.0.0') for kind in (TCP, UDP)]")
	far.want("call('192.0.2.1')", "node3 192.0.2.1 192.0.2.1:P at 192.0.2.1:P")
	far.want("ask('192.0.2.1', connected=True)", "node3 192.0.2.1 from 192.0.2.1:P")
	node1.reaches("call('192.0.2.1')", "node3")

	name := far.eval("gethostname()")
	far.eval("[serve(kind, '0.0.0.0') for kind in (TCP, UDP)]")
	node1.reaches("call('192.0.2.2')", name)
	for _, way := range []string{"", ", connected=True", ", s=bound(UDP, '', port=0)", ", connected=True, s=bound(UDP, '', port=P+1)"} {
		node1.want("ask('192.0.2.2'"+way+")", name+" 192.0.2.1 from 192.0.2.2:P")
	}
	node1.reaches("ask('192.0.2.2', s=bound(UDP, '', port=P+2))", name)
	node1.want("(c := bound(TCP, '', port=P+1)).connect(('192.0.2.2', P)) or c.getsockname()[1] - P", "1")
	node1.reaches("c.recv(100).decode()", name)
}

func TestGroupsAndBroadcasts(t *testing.T) {
	t.Parallel()
	a, b := twoMachines(t)
	a.enter("softib", "up").Start().WaitFor(" is up")
	s := newScene(t, a.Fabric)
	members := []*agent{s.agent("node2"), s.agent("node3")}
	members[0].eval("join(s := bound(UDP, '', SO_REUSEADDR), '239.1.1.1')")
	members[1].eval("join(s := new(UDP, '', SO_REUSEADDR), '239.1.1.1') or s.bind(('', P))")
	for _, sender := range []*agent{s.agent("node1"), s.agentBy("the other machine", b.enter)} {
		for _, to := range []string{"239.1.1.1", "255.255.255.255", "192.0.2.255"} {
			sender.want("new(UDP, '', SO_BROADCAST).sendto(b'"+to+"', ('"+to+"', P)) > 0", "True")
			for _, member := range members {
				member.want("s.recv(100).decode()", to)
			}
		}
	}
}

func TestIPv6WithDualStackSockets(t *testing.T) {
	t.Parallel()
	a, b := twoMachines(t)
	a.enter("sh", "-ec", "ip address add 2001:db8::1/64 dev eth0 nodad; ip address add fe80::1/64 dev eth0 nodad").Output()
	b.enter("sh", "-ec", "ip address add 2001:db8::2/64 dev eth0 nodad; ip address add fe80::2/64 dev eth0 nodad").Output()
	a.enter("softib", "up").Start().WaitFor(" is up")
	s := newScene(t, a.Fabric)
	node2, node3, other := s.agent("node2"), s.agent("node3"), s.agentBy("the other machine", b.enter)
	members := []*agent{node2, node3, other}
	for _, member := range members {
		member.eval("join6(s := bound(UDP, '::'), 'ff02::1234') or join6(s, 'ff05::1234')")
	}
	for _, sender := range []*agent{node2, other} {
		for _, to := range []string{"ff02::1234", "ff05::1234", "ff02::1"} {
			sender.want("s.sendto(b'"+to+"', ('"+to+"', P, 0, if_nametoindex('eth0'))) > 0", "True")
			for _, member := range members {
				member.want("s.recv(100).decode()", to)
			}
		}
	}
	node2.want("s.sendto(b'?', ('2001:db8::2', P))", "1")
	other.want("show(s.recvfrom(9)[1])", "2001:db8::1:P")
}

func TestPartsOnOneMachine(t *testing.T) {
	t.Parallel()
	a, _ := twoMachines(t)
	s := startParts(t, a, machine{harness.New(t, harness.Config{}), a.pid}, "127.0.0.1,127.0.0.1")
	node1 := acrossParts(s)
	node1.want("ask('node3')", "node3 127.1.0.1 from 127.1.0.3:P")
}

func TestPartsOnTwoMachines(t *testing.T) {
	t.Parallel()
	a, b := twoMachines(t)
	s := startParts(t, a, b, "192.0.2.1,192.0.2.2")
	acrossParts(s)
	for _, mpirun := range []string{"mpirun.openmpi", "mpirun.mpich", filepath.Join(harness.MPI65(t), "bin", "mpirun")} {
		harness.Require(t, mpirun)
		harness.Contains(t, s.Softib("mpirun", "--mpirun", mpirun, "-n", "4", "hostname").Output(), "node1", "node4")
	}
}

// startParts puts node1 and node2 on a, and node3 and node4 on b.
func startParts(t *testing.T, a, b machine, peers string) scene {
	for i, m := range []machine{a, b} {
		m.enter("softib", "up", "--part", strconv.Itoa(i+1)+"/2", "--peers", peers).Setenv("XDG_CONFIG_HOME=" + a.Work).Start().WaitFor(" is up")
	}
	return newScene(t, a.Fabric)
}

func acrossParts(s scene) (node1 *agent) {
	node1 = s.agent("node1")
	s.agent("node3").eval("[serve(kind, '0.0.0.0') for kind in (TCP, UDP)]")
	node1.want("call('node4')", refused)
	s.agent("node4").eval("[serve(kind, 'node4') for kind in (TCP, UDP)]")
	for _, host := range []string{"node3", "node4"} {
		node1.reaches("call('"+host+"')", host)
		node1.reaches("ask('"+host+"', connected=True)", host)
	}
	node1.want("show(create_connection(('node4', P)).getpeername())", "127.1.0.4:P")
	return node1
}
