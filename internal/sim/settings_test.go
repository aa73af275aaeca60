package sim

import (
	"fmt"
	"strings"
	"testing"
)

func TestARateReplacesCablesThatCannotCarryIt(t *testing.T) {
	run := runOf(t, `fabric: |
  version: 1
  hosts: [a, b]
  links: [{from: a, to: b, cable: {kind: copper, length: 5 m, connector: QSFP}}]
traffic: {pattern: stream, count: 20, size: 1MiB}`, "rate", "4xXDR")
	near(t, "the stream", run.Traffic[0].Gbps, 25*qdr, 1)
}

func TestNVLinkOutlastsASweepOfHosts(t *testing.T) {
	for _, run := range simulated(t, parsed(t, "traffic: {size: 1}\nsweep: {host: [pcie4, pcie5]}"), "nvlink", "1000").Runs {
		if run.Host.NVLink != 1000 {
			t.Errorf("%s has %g MB/s", run.Label, run.Host.NVLink)
		}
	}
}

func TestSettingsWithNoEffectAreNamed(t *testing.T) {
	const reduce = "traffic: {pattern: all-reduce, size: 1}"
	schedule := "traffic: {workload: " + goalFile(t, "calc 1") + "}"
	for _, c := range []struct{ text, key, value, want string }{
		{reduce, "window", "1", "window has no effect on all-reduce"},
		{reduce, "eager-limit", "1", "eager-limit has no effect"},
		{reduce, "algorithm", "ring", ""},
		{reduce, "timer", "1ms", "congestion control is off"},
		{reduce + "\nsweep: {congestion-control: ['off', 'on']}", "timer", "1ms", ""},
		{schedule, "algorithm", "ring", "algorithm has no effect"},
		{schedule, "tflops", "1", "tflops has no effect"},
		{schedule, "dimensions", "1x1", "dimensions has no effect"},
		{schedule, "eager-limit", "1", ""},
		{"traffic: {size: 1}", "window", "1", ""},
	} {
		got := strings.Join(runOf(t, c.text, c.key, c.value).Warnings, "; ")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s with %s: got %q, want %q", c.text, c.key, got, c.want)
		}
	}
}

func TestDownThatSplitsTheFabricIsNamed(t *testing.T) {
	run := runOf(t, rails+"traffic: {pattern: all-reduce, size: 1}", "down", "spine[1-2]")
	if run.Outcome != Incomplete || !strings.HasPrefix(run.Causes[0], "the fabric is split: no path is left from node") {
		t.Error(run.Outcome, run.Causes)
	}
}

func TestCollectivesInsideHostsAreCountedApart(t *testing.T) {
	const step = "traffic: {hosts: 'node[1-%d]', training: {parameters: 1M, tokens: 8, tensor-parallel: %d}}"
	var shapes [][2]int
	for _, c := range runOf(t, rails+fmt.Sprintf(step, 2, 2)).Traffic[0].Job.Collectives {
		shapes = append(shapes, [2]int{c.Ranks, c.Hosts})
	}
	if fmt.Sprint(shapes) != "[[2 1] [2 2]]" {
		t.Errorf("the ranks and hosts are %v", shapes)
	}
	// A group of three ranks has only one in some host, which is no lack of ports.
	if run := runOf(t, rails+fmt.Sprintf(step, 3, 3)); run.Warnings != nil {
		t.Error(run.Warnings)
	}
}

func TestAShortDurationGoesPacketByPacket(t *testing.T) {
	if runOf(t, rails+"duration: 20us\ntraffic: all-reduce").Trains {
		t.Error("the run has trains")
	}
}
