//go:build linux

package commands

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"

	"github.com/softib/softib/test/harness"
)

// refused runs a script with 1 GiB of memory and 20 s of processor time. It must fail
// with a message of its own that has the limit.
func refused(t *testing.T, f *harness.Fabric, limit, script string) {
	t.Helper()
	r := f.Command("sh", "-c", "ulimit -d 1048576; ulimit -t 20; "+script).Run()
	if r.Status == 0 || !strings.HasPrefix(r.Stderr, "softib: ") || !strings.Contains(r.Stderr, limit) {
		t.Errorf("want a refusal at %s from %s: %s", limit, script, r)
	}
}

func TestLimitsOfFilesAndFlags(t *testing.T) {
	f := harness.New(t, harness.Config{})
	laughs := "a0: &a0 [x, x]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	const pair = "hosts: [a, b]\nlinks: [a b]\n"
	for _, c := range [][2]string{
		{"2000000", laughs},
		{"32", "hosts: " + strings.Repeat("[", 100) + strings.Repeat("]", 100)},
		{"8", "import: f.yaml"},
		{"250000", "hosts: n[1-999999999]"},
		{"4000000", "switches: {name: 's[1-20000]', ports: 254}"},
		{"254", "switches: {name: s, ports: 255}"},
		{"49151", "fat-tree: {ports: 64}"},
		{"49151", "fat-tree: {ports: 16}\nsubnet: {lmc: 7}"},
		{"127", pair + "guests:\n" + numbered("  - {name: g%d, at: a}\n", 128)},
		{"16", pair + "storage:\n  fibre-channel:\n    gateways: [a]\n    arrays:\n" + numbered("      - {name: r%d, luns: [{size: 1MiB}]}\n", 17)},
	} {
		f.WriteFile("f.yaml", "version: 1\n"+c[1]+"\n")
		refused(t, f, c[0], "softib run -f f.yaml -- true")
	}
	for _, c := range [][2]string{
		{"128 MiB", "truncate -s 129M big; softib topo show big"},
		{"128 MiB", "yes | softib topo show -"},
		{"128 MiB", "yes | head -c 129M | gzip -1 >bomb; softib sim bomb"},
		{"32 MiB", "{ echo 'version: 1'; yes '# a long comment' | head -c 33M; } | softib topo show -"},
		{"1024", "softib up --part 1/1025"},
		{"10000", "softib sim --sweep seed=1..101 --sweep count=1..100"},
		{"2GiB", "softib sim --size 3GiB"},
		{"1h", "softib sim --duration 7200s"},
		{"50 billion", "softib sim --size 2GiB --count 1000000"},
	} {
		refused(t, f, c[0], c[1])
	}
}

func numbered(format string, n int) (text string) {
	for i := range n {
		text += fmt.Sprintf(format, i+1)
	}
	return text
}

func TestLimitsOfARunningFabric(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: "version: 1\nleaf-spine: {leaves: 5, spines: 1, hosts-per-leaf: 210}\n"})
	refused(t, f, "1024", "softib capture -w all.pcap"+numbered(" --at leaf%d", 5))
	refused(t, f, "1 hour", "softib fault delay node1 --by 2h")

	failure := func(cmd *harness.Cmd) error {
		if r := cmd.Run(); r.Status != 0 {
			return errors.New(r.Stderr)
		}
		return nil
	}
	limitstest.Boundary(t, limitstest.Most("Requests of softib snapshot", "256"), "from 1 to 256", func(n int) error {
		return failure(f.On("node1", harness.Binary(t), "snapshot", "-o", "snapshot.json", "--window", strconv.Itoa(n)))
	})
	limitstest.Boundary(t, limitstest.Most("Open files that softib exec", "240"), "limit of 240", func(n int) error {
		cmd := f.On("node1", "test", "-e", fmt.Sprint("/proc/self/fd/", 2+n))
		cmd.ExtraFiles = slices.Repeat([]*os.File{os.Stdin}, n)
		return failure(cmd)
	})
}
