//go:build linux

package commands

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestNamesThatDifferOnlyInCaseStopUpButStillLoad(t *testing.T) {
	t.Parallel()
	f := harness.New(t, harness.Config{})
	file := f.WriteFile("f.yaml", "version: 1\nswitches: s\nhosts: [node2, NODE2]\nlinks: [node2 s, NODE2 s]\n")
	f.Softib("run", "-f", file, "true").Fails("f.yaml", "NODE2", "cannot tell the host names", "rename")
	f.Softib("topo", "show", file).Output()
}

func TestHostsWithNamesAndAddressesThatProgramsCannotUse(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{Text: `version: 1
switches: s
hosts: ["0", "123", localhost, near, node1]
links: [0 s, 123 s, localhost s, near s, node1 s]
addresses: {near: 127.0.0.1}
`})
	f.Daemon.WaitFor("know that host as host-123", "as host-localhost", "near has the address 127.1.0.5")
	for name, hostname := range map[string]string{"0": "host-0", "123": "host-123", "localhost": "host-localhost", "near": "near"} {
		if got := f.On(name, "hostname").Output() + f.On(hostname, "hostname").Output(); got != hostname+"\n"+hostname+"\n" {
			t.Errorf("%s is called %q", name, got)
		}
	}

	harness.Contains(t, f.On("near", "ssh", "host-123", "ssh", "localhost", "hostname").Output(), "host-123")
	harness.Contains(t, f.Softib("exec", "-c", "123,near", "echo $MASTER_ADDR").Output(), "near: host-123")

	// Each host has a server on one port, and only that of the host that is named may answer.
	port := strconv.Itoa(harness.FreePort(t))
	const serve = `import socket, sys
s = socket.create_server(("", int(sys.argv[1]))); print("ready", flush=True)
while True: s.accept()[0].send(socket.gethostname().encode())`
	for _, host := range []string{"0", "123", "localhost", "near", "node1"} {
		f.On(host, "python3", "-c", serve, port).Start().WaitFor("ready")
	}
	const call = `import socket, sys; print(*(socket.create_connection((h, sys.argv[1])).recv(99).decode() for h in sys.argv[2:]))`
	harness.Contains(t, f.On("node1", "python3", "-c", call, port, "0", "123", "host-123", "host-localhost", "near", "localhost").Output(),
		"host-0 host-123 host-123 host-localhost near node1")

	server := f.On("123", "rping", "-s", "-C", "1").Start()
	server.WaitUntil("rping connects", func() bool { return f.On("node1", "rping", "-c", "-C", "1", "-a", "123").Run().Status == 0 })
	f.Softib("host", "add", "host-123", "s").Fails("host-123")
}

func TestAHostIsKnownWithoutItsDomain(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{Text: `version: 1
switches: s
hosts: [gpu1.hpc, twin.a, twin.b, localhost.hpc]
links: [gpu1.hpc s, twin.a s, twin.b s, localhost.hpc s]
addresses: {gpu1.hpc: 127.1.0.9}
`})
	harness.Contains(t, f.On("gpu1", "hostname", "-f").Output(), "gpu1.hpc")
	harness.Contains(t, f.Softib("exec", "gpu1,twin.a", "hostname").Output(), "gpu1.hpc: gpu1.hpc")
	harness.Contains(t, f.On("twin.a", "getent", "ahostsv4", "gpu1").Output(), "127.1.0.9 ")
	harness.Contains(t, f.On("twin.a", "getent", "ahostsv4", "localhost").Output(), "127.0.0.1 ")
	f.Softib("exec", "gpu1,twin", "hostname").Fails(`there is no host "twin"`)
}

func TestEachHostOfADumpResolvesToItsOwnAddress(t *testing.T) {
	t.Parallel()
	machine, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"NODE2", "node2", "123", "1.2.3.4", machine}
	dump, adapters := "Switch 8 \"s\"\n", ""
	for i, name := range names {
		dump += fmt.Sprintf("[%d] \"h%d\"[1]\n", i+1, i)
		adapters += fmt.Sprintf("\nCa 1 \"h%d\" # \"%s mlx5_0\"\n[1] \"s\"[%d]\n", i, name, i+1)
	}
	f := harness.Up(t, harness.Config{File: harness.New(t, harness.Config{}).WriteFile("f.topo", dump+adapters)})
	f.Daemon.WaitFor("so NODE2 is named host-", "so 123 is named host-123")
	var hosts []struct{ Name, Address string }
	if f.Softib("hosts", "--json").JSON(&hosts); len(hosts) != len(names) {
		t.Fatalf("the hosts are %v", hosts)
	}
	for _, h := range hosts {
		for line := range strings.Lines(f.On("node2", "getent", "ahosts", h.Name).Output()) {
			if strings.Fields(line)[0] != h.Address {
				t.Errorf("%s has %s, and resolves to %s", h.Name, h.Address, line)
			}
		}
	}
}

func TestAddedHostsAndGuestsNeedNamesThatResolve(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{})
	f.Softib("guest", "add", "vm1", "node1").Output()
	for _, name := range []string{"NODE2", "VM1", "123", "localhost"} {
		f.Softib("guest", "add", name, "node1").Fails(name, "choose another name")
		f.Softib("host", "add", name, "spine1").Fails(name, "choose another name")
	}
}
