package sim

import (
	"strings"
	"testing"
)

const ndrTree = "fabric: |\n  version: 1\n  rate: 4xNDR\n  leaf-spine: {leaves: 8, spines: 8, hosts-per-leaf: 8}\n"

func TestConnectionsRouteAdaptively(t *testing.T) {
	fixed, datagrams := runOf(t, ndrTree), runOf(t, ndrTree, "adaptive", "on", "transport", "ud")
	for name, run := range map[string]Run{
		"the scenario": runOf(t, ndrTree, "adaptive", "on"),
		"ar_updn":      runOf(t, ndrTree+"  routing: ar_updn\n"),
		"ar_ftree":     runOf(t, ndrTree+"  routing: ar_ftree\n"),
	} {
		if run.Outcome != Finished || run.Packets != fixed.Packets || run.Seconds > fixed.Seconds/2 || len(run.Causes) > 0 {
			t.Errorf("by %s: %s with %d packets in %g s, and %g s with fixed routes; %q", name, run.Outcome, run.Packets, run.Seconds, fixed.Seconds, run.Causes)
		}
		near(t, "the time by "+name+", beside that of datagrams", run.Seconds, datagrams.Seconds, 10)
	}
	near(t, "ar_ftree, turned off", runOf(t, ndrTree+"  routing: ar_ftree\n", "adaptive", "off").Seconds, fixed.Seconds, 0)
}

func TestAdaptiveConnectionsSurviveLoss(t *testing.T) {
	run := runOf(t, ndrTree+"switch: {adaptive: true}\nfaults: [{at: 5us, down: spine1}, {degrade: spine2, bit-error-rate: 1e-7}]\n")
	if run.Outcome != Finished || run.Dropped == 0 || run.Packets != 64*256 {
		t.Errorf("%s: %d packets, %d dropped, %q", run.Outcome, run.Packets, run.Dropped, run.Causes)
	}
}

func TestAdaptiveRoutingWarnsWhereItCannotAct(t *testing.T) {
	const torus = "fabric: |\n  version: 1\n  torus: {size: [4, 4]}\n"
	for text, want := range map[string]string{
		ndrTree + "  routing: minhop\nswitch: {adaptive: true}": "it needs the fattree or updown engine, and this fabric has minhop",
		torus + "  routing: ar_dor":                             "this fabric has dor",
		oneSwitch + "  routing: ar_updn":                        "no switch has two equally good ports",
		ndrTree + "  routing: ar_updn":                          "",
	} {
		if got := strings.Join(runOf(t, text, "size", "1").Warnings, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\nwarns %q, want %q", text, got, want)
		}
	}
}
