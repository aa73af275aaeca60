//go:build linux

package commands

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestNamesThatCannotResolveStopUpButStillLoad(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]string{
		"NODE2": "cannot tell the host names", "123": "as an IP address", "0x7f": "as an IP address",
		"1.2.3.4": "as an IP address", "localhost": "their own host",
	} {
		f := harness.New(t, harness.Config{})
		file := f.WriteFile("f.yaml", fmt.Sprintf("version: 1\nswitches: s\nhosts: [node2, %q]\nlinks: [node2 s, %s s]\n", name, name))
		f.Softib("run", "-f", file, "true").Fails("f.yaml", name, cause, "rename")
		f.Softib("topo", "show", file).Output()
	}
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
	harness.Contains(t, f.Daemon.Printed(), "so NODE2 is named host-", "so 123 is named host-123")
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
