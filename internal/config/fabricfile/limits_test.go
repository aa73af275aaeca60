//go:build linux

package fabricfile_test

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/topology"
)

func TestAFabricPastALimitIsRefusedInBoundedMemory(t *testing.T) {
	const mostBytes = 512 << 20
	var dump strings.Builder
	for i := range plan.MaxFabricPorts/topology.MaxPorts + 1 {
		fmt.Fprintf(&dump, "Switch %d \"s%d\"\n\n", topology.MaxPorts, i)
	}
	for text, want := range map[string]string{
		"version: 1\nfat-tree: {ports: 254, levels: 3}":                        "only 49151",
		"version: 1\ntorus: {size: [1000, 1000, 1000], hosts-per-switch: 1}":   "only 49151",
		"version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 9999}": "254",
		"version: 1\nswitches: {name: s, ports: 255}":                          "254",
		"version: 1\nswitches: {name: 's[1-20000]', ports: 254}":               "limit of 4000000 ports",
		"version: 1\nhosts: ['a[1-200000]', 'b[1-200000]']":                    "limit of 250000 nodes",
		dump.String(): "limit of 4000000 ports",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := topology.Parse("f", []byte(text))
		runtime.ReadMemStats(&after)
		configtest.FailsWith(t, err, want)
		if used := after.TotalAlloc - before.TotalAlloc; used > mostBytes {
			t.Errorf("refusing %.60q allocated %d MiB", text, used>>20)
		}
	}
}

const pair = "hosts: [a, b]\nlinks: [a b]\n"

// accepts returns what tries the fabric file that text gives for a number.
func accepts(text func(n int) string) func(int) error {
	return func(n int) error {
		_, err := topology.Parse("f", []byte("version: 2\n"+text(n)))
		return err
	}
}

// withNumber returns what tries a fabric file with a number in place of its %d.
func withNumber(format string) func(int) error {
	return accepts(func(n int) string { return fmt.Sprintf(format, n) })
}

// withItems returns what tries a fabric file that ends in so many numbered items.
func withItems(start, item string) func(int) error {
	return accepts(func(n int) string {
		lines := []string{start}
		for i := range n {
			lines = append(lines, fmt.Sprintf(item, i+1))
		}
		return strings.Join(lines, "\n")
	})
}

func TestLimitsOfAFabric(t *testing.T) {
	limitstest.Boundary(t, limitstest.Most("A node", "254 ports"), "1 to 254", withNumber("switches: {name: s, ports: %d}"))
	limitstest.Boundary(t, limitstest.Most("A node", "a name of 128 bytes"), "1 to 128 printable", accepts(func(n int) string {
		return "switches: " + strings.Repeat("s", n)
	}))
	limitstest.Boundary(t, limitstest.Most("Names in one range", "250,000"), "limit of 250000 names", func(n int) error {
		_, err := hostlist.Expand(fmt.Sprintf("n[1-%d]", n))
		return err
	})
	limitstest.Boundary(t, limitstest.Most("A fabric", "250,000 nodes"), "limit of 250000 nodes", withNumber("adapters: [a1, 'a[2-%d]']"))
	limitstest.Boundary(t, limitstest.Most("A fabric", "4,000,000 ports"), "limit of 4000000 ports", accepts(func(n int) string {
		return fmt.Sprintf("switches: [{name: 's[1-%d]', ports: 254}, {name: last, ports: %d}]", n/254, n%254)
	}))
}

func TestLimitOfLIDs(t *testing.T) {
	for _, c := range []struct{ leaves, hostsPerLeaf, lmc int }{{252, 194, 0}, {59, 13, 6}} {
		limitstest.Boundary(t, limitstest.Most("A subnet", "49,151 LIDs"), "only 49151", accepts(func(n int) string {
			spines := n - c.leaves - c.leaves*c.hostsPerLeaf<<c.lmc
			return fmt.Sprintf("leaf-spine: {leaves: %d, spines: %d, hosts-per-leaf: %d}\nsubnet: {lmc: %d}", c.leaves, spines, c.hostsPerLeaf, c.lmc)
		}))
	}
}

func TestLimitOfListedPorts(t *testing.T) {
	harness.Long(t)
	const hosts = 1000
	limitstest.Boundary(t, limitstest.Most("Ports that the partitions", "5,000,000"), "limit of 5000000 ports", accepts(func(n int) string {
		members := strings.Repeat("'node[1-1000]', ", n/hosts) + strings.Repeat("node1, ", n%hosts)
		return "leaf-spine: {leaves: 5, spines: 1, hosts-per-leaf: 200}\npartitions: [{name: p, pkey: 1, full: [" + members + "]}]"
	}))
}

func TestLimitsOfSections(t *testing.T) {
	const (
		san   = pair + "storage:\n  fibre-channel:\n"
		array = "    arrays: [{name: r, luns: [{size: 1MiB}]}]\n"
	)
	limitstest.Boundary(t, limitstest.Most("Tenants", "4,096"), "at most 4096 tenants", withItems(pair+"tenants:", "  - {name: t%d, hosts: a}"))
	limitstest.Boundary(t, limitstest.Most("Virtual NICs", "4,096"), "at most 4096 virtual NICs", withItems(pair+"vnics:", "  - {host: a, name: eth%d}"))
	limitstest.Boundary(t, limitstest.Most("Guests and alias GUIDs", "127"), "room for only 127", withItems(pair+"guests:", "  - {name: g%d, at: a}"))
	limitstest.Boundary(t, limitstest.Most("Cables from one Ethernet gateway", "8"), "want 1 to 8", withNumber("switches: s\ngateways: [{name: g, in: s, links: %d}]"))
	limitstest.Boundary(t, limitstest.Most("A LUN's number", "16,383"), "want 0 to 16383", withNumber(pair+"storage: {targets: [{name: a, luns: [{lun: %d, size: 1MiB}]}]}"))

	devices, ports := limitstest.Most("Gateways, and arrays", "16 of each"), limitstest.Most("Gateways, and arrays", "4 Fibre Channel ports")
	limitstest.Boundary(t, devices, "at most 16 gateways", withItems(san+"    gateways: [a]\n    arrays:", "      - {name: r%d, luns: [{size: 1MiB}]}"))
	limitstest.Boundary(t, devices, "at most 16 gateways", withItems("leaf-spine: {leaves: 1, spines: 1, hosts-per-leaf: 17}\nstorage:\n  fibre-channel:\n"+array+"    gateways:", "      - node%d"))
	limitstest.Boundary(t, ports, "want 1 to 4", withNumber(san+array+"    gateways: [{name: a, ports: %d}]"))
	limitstest.Boundary(t, ports, "want 1 to 4", withNumber(san+"    gateways: [a]\n    arrays: [{name: r, ports: %d, luns: [{size: 1MiB}]}]"))
}

// loadChain loads the first of n+1 files. Each but the last names the next in place of its %d.
func loadChain(t *testing.T, n int, link, last string) error {
	var files []string
	for i := range n {
		files = append(files, strconv.Itoa(i), fmt.Sprintf(link, i+1))
	}
	_, err := topology.Load(configtest.Files(t, append(files, strconv.Itoa(n), last)...))
	return err
}

func TestLimitsOfFilesThatNameFiles(t *testing.T) {
	const oneSwitch = "Switch 2 \"s\"\n"
	limitstest.Boundary(t, limitstest.Most("YAML", "imports 8 deep"), "more than 8 deep", func(n int) error {
		return loadChain(t, n, "version: 1\nimport: '%d'", "version: 1\n"+pair)
	})
	limitstest.Boundary(t, limitstest.Most("An ibsim net file", "8 deep"), "more than 8 deep", func(n int) error {
		return loadChain(t, n, "include \"%d\"\n", oneSwitch)
	})
	limitstest.Boundary(t, limitstest.Most("An ibsim net file", "50,000 includes"), "limit of 50000 includes", func(n int) error {
		_, err := topology.Load(configtest.Files(t, "top", strings.Repeat("include \"empty\"\n", n)+oneSwitch, "empty", ""))
		return err
	})
	limitstest.Boundary(t, limitstest.Most("An ibsim net file", "128 MiB together"), "together larger", func(n int) error {
		const mib = 1 << 20
		top := strings.Repeat("include \"mib\"\n", n/mib) + "include \"rest\"\n" + oneSwitch
		_, err := topology.Load(configtest.Files(t, "top", top, "mib", strings.Repeat("#", mib), "rest", strings.Repeat("#", n%mib)))
		return err
	})
}
