//go:build linux

package routing

import (
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestCheckingAFileJudgesWhatUpInstalls(t *testing.T) {
	const tree = "leaf-spine: {leaves: 3, spines: 2, hosts-per-leaf: 2}\n"
	for name, c := range map[string]struct {
		text, verdict string
		status        int
	}{
		"loops allowed":   {"torus: {size: [5]}\nrouting: {engine: minhop, allow-credit-loops: true}", "FAULT: credit loop", 1},
		"loops refused":   {"torus: {size: [5]}\nrouting: minhop", "the routing engine is updown and not minhop", 0},
		"not adaptive":    {"torus: {size: [5]}\nrouting: ar_torus", "adaptive routing is off", 0},
		"lanes":           {"torus: {size: [7]}\nrouting: lanes", "on 2 lanes", 0},
		"too few lanes":   {"torus: {size: [7]}\nrouting: lanes\nsubnet: {lanes: 1}", "and not lanes", 0},
		"LMC":             {tree + "subnet: {lmc: 2}", "all 120 paths arrive", 0},
		"a drain":         {tree + "drained: spine1", "least 0", 0},
		"a pulled cable":  {tree + "links: [{from: 'leaf1:3', to: spine1, pulled: true}]", "all 30 paths arrive", 0},
		"roots":           {"torus: {size: [3, 3]}\nrouting: {engine: updown, roots: switch7}", "updown was asked for", 0},
		"OpenSM's files":  {tree + "opensm: {conf: opensm.conf}", "ar_updn was asked for", 0},
		"several subnets": {"torus: {size: [5]}\nswitches: s\nhosts: [a, b]\nlinks: [a s, b s]\nsubnets: [{at: node1, routing: {engine: minhop, allow-credit-loops: true}}]", "all 2 paths arrive", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conf := harness.New(t, harness.Config{}).WriteFile("opensm.conf", "routing_engine ar_updn\nlmc 1\n")
			f := harness.Up(t, harness.Config{Text: "version: 2\n" + strings.ReplaceAll(c.text, "opensm.conf", conf) + "\n"})
			planned := f.Softib("sm", "check", "-f", "fabric.yaml", "--links", "1000", "--save", "planned").Run()
			running := f.Softib("sm", "check", "--links", "1000", "--save", "running").Run()
			if harness.Contains(t, planned.Stdout, c.verdict); planned.Status != c.status || running.Status != c.status || planned.Stdout != running.Stdout {
				t.Errorf("want status %d and one report; the file: %s\nthe running fabric: %s", c.status, planned, running)
			}
			f.Command("cmp", "planned", "running").Output()
			for line := range strings.Lines(planned.Stdout) {
				if warning, ok := strings.CutPrefix(line, "Warning"); ok && strings.Contains(warning, "engine is") || strings.Contains(warning, "adaptive") {
					f.Daemon.WaitFor(strings.TrimSpace(warning))
				}
			}
		})
	}
}

func TestADumpIsJudgedWithItsPathRecords(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: ring(7), Args: []string{"--sm", "none"}})
	startOpenSM(t, f, "h0", "lash", "")
	f.WriteFile("fts", f.On("h0", "dump_fts").Output())
	paths := f.On("h0", "saquery", "-p").Output()
	check := []string{"sm", "check", "-f", "fabric.yaml", "--routes", "fts"}
	f.Softib(check...).Fails("it is not known whether", "--paths")
	harness.Contains(t, f.Softib(append(check, "--paths", f.WriteFile("paths", paths))...).Output(), "no credit loop, on 2 lanes")

	first, _, _ := strings.Cut(paths, "mtu")
	f.Softib(append(check, "--paths", f.WriteFile("partial", first))...).Fails("FAULT: credit loop", "have no path record")
	check[3] = f.WriteFile("folded.yaml", "version: 1\nimport: fabric.yaml\nqos: {sl-to-vl: [1, 1]}\n")
	f.Softib(append(check, "--paths", "paths")...).Fails("on VL 1")
}

func TestEachPartAsksForItsOwnServiceLevels(t *testing.T) {
	parts := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{Text: ring(7), Args: []string{"--sm", "none"}}))
	startOpenSM(t, parts[0], "h0", "lash", "")
	harness.Contains(t, parts[1].Softib("sm", "check").Output(), "no credit loop, on 2 lanes")
}
