package sim

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// rails is 8 hosts of 2 NDR adapters. Hosts 1 to 4 share a leaf on each rail, and so do 5 to 8.
const rails = "fabric: |\n  version: 1\n  rate: 4xNDR\n  rail: {hosts: 8, rails: 2, ports: 8}\nhost: pcie5\n"

func goalFile(t *testing.T, blocks ...string) string {
	text := fmt.Sprintln("num_ranks", len(blocks))
	for rank, block := range blocks {
		text += fmt.Sprintf("rank %d {\n%s\n}\n", rank, strings.ReplaceAll(block, "; ", "\n"))
	}
	path := filepath.Join(t.TempDir(), "job.goal")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNCCLFigures(t *testing.T) {
	if each := example(t, "nccl-ndr").Runs[0].Traffic[0].BusBW / 8; each < 46 || each > 48 {
		t.Errorf("a ring gets %g GB/s for each NDR adapter", each)
	}
	near(t, "the busbw of three hosts with four HDR adapters", example(t, "nccl-hdr").Runs[0].Traffic[0].BusBW, 96, 5)
}

func TestCollectivesStayOnTheirRails(t *testing.T) {
	for _, pattern := range []string{"ring-allreduce", "tree-allreduce", "all-reduce", "all-gather", "reduce-scatter", "broadcast", "all-to-all"} {
		whole := runOf(t, rails, "pattern", pattern, "size", "1MiB", "hosts", "node[1,2],node3 node4")
		broken := runOf(t, rails+"faults: {down: spine1}", "pattern", pattern, "size", "1MiB", "hosts", "node[1-4]")
		near(t, pattern+" with a spine down", broken.Seconds, whole.Seconds, 0.5)
		if job := whole.Traffic[0].Job; whole.Outcome != Finished || job.Ranks != 8 || job.Hosts != 4 {
			t.Errorf("%s: %s, %+v", pattern, whole.Outcome, job)
		}
	}
}

func TestRatesAreThoseOfNCCLTests(t *testing.T) {
	const size = 1 << 20
	for pattern, want := range map[string]struct{ sizes, factor float64 }{
		"all-reduce": {1, 2 * 7.0 / 8}, "ring-allreduce": {1, 2 * 7.0 / 8}, "tree-allreduce": {1, 2 * 7.0 / 8},
		"all-gather": {1, 7.0 / 8}, "reduce-scatter": {1, 7.0 / 8}, "broadcast": {1, 1}, "all-to-all": {8, 7.0 / 8},
	} {
		for _, fabric := range []string{oneSwitch, rails + "traffic: {hosts: 'node[1-4]'}"} {
			run := runOf(t, fabric, "pattern", pattern, "size", "1MiB", "count", "2")
			near(t, pattern+"'s algbw", run.Traffic[0].AlgBW, 2*want.sizes*size/run.Seconds/1e9, 0.01)
			near(t, pattern+"'s busbw", run.Traffic[0].BusBW, run.Traffic[0].AlgBW*want.factor, 0.01)
		}
	}
	if got := runOf(t, oneSwitch+"duration: 1500us\ntraffic: {pattern: all-reduce, size: 1MiB}").Traffic[0]; got.Job.Finished || got.Job.Collectives[0].Count != 2 {
		t.Errorf("for a duration: %+v", got.Job)
	}
}

func TestRailsMayBeSubnetsOfTheirOwn(t *testing.T) {
	run := runOf(t, `fabric: |
  version: 1
  hosts: [{name: "h[1-2]", adapters: [a, b]}]
  switches: [left, right]
  links: [h1/a left, h2/a left, h1/b right, h2/b right]
traffic: {pattern: ring-allreduce, hosts: "h[1-2]"}`)
	near(t, "busbw", run.Traffic[0].BusBW, 2*0.96*4, 1)
}

func TestCriticalPath(t *testing.T) {
	// Rank 2 takes the shorter way. Ranks 0 and 1 are under different leaves.
	job := runOf(t, "traffic: {hosts: [node1, node3, node2]}", "workload", goalFile(t,
		"a: calc 100000; b: send 400000b to 1; b requires a; recv 8b from 2", "c: recv 400000b from 0; d: calc 300000; d requires c", "send 8b to 0")).Traffic[0].Job
	near(t, "the time", job.Seconds, 400e-6+400000*8/(qdr*1e9), 0.1)
	near(t, "the share on the network", job.Network, 20.2, 0.5)
	near(t, "the idle share", job.Idle, 100-400/3/5.01, 0.1)
	var steps, links []string
	for _, s := range job.CriticalPath.Longest {
		steps = append(steps, s.Operation[:1]+" "+s.Activity)
	}
	for _, l := range job.CriticalPath.Links {
		links = append(links, strings.TrimRight(l.From, ":0123456789"))
	}
	if slices.Sort(links); fmt.Sprint(steps, links) != "[a compute b network d compute] [leaf leaf node1/softib spine]" {
		t.Error(steps, links)
	}
}

func TestASlowCableIsOnTheCriticalPath(t *testing.T) {
	run := runOf(t, rails+"faults: {degrade: node6/softib1, rate: 1xNDR}\ntraffic: {pattern: ring, size: 4MiB, start: 10ms}")
	if links := run.Traffic[0].Job.CriticalPath.Links; links[0].Rate != "1xNDR" {
		t.Errorf("%+v", links)
	}
}

func TestPlacement(t *testing.T) {
	// Each rank sends to the next, so the messages on the fabric count the neighbours that are apart.
	ring := goalFile(t, "send 8b to 1; recv 8b from 3", "send 8b to 2; recv 8b from 0", "send 8b to 3; recv 8b from 1", "send 8b to 0; recv 8b from 2")
	for traffic, want := range map[string][2]int{
		"{}": {4, 4}, "{ranks-per-host: 2}": {2, 2}, "{hosts: 'node[1-2]'}": {2, 2}, "{ranks-per-host: 4}": {1, 0},
		"{hosts: 'node[1-2]', placement: cyclic}":                         {2, 4},
		"{ranks-per-host: 3, placement: random}":                          {2, 2},
		"{hosts: [node1, 'node[2-3]/softib1', node1], placement: listed}": {3, 3},
	} {
		if got := runOf(t, rails+"traffic: "+traffic, "workload", ring).Traffic[0]; !got.Job.Finished || [2]int{got.Job.Hosts, got.Messages} != want {
			t.Errorf("%s: %d hosts and %d messages, want %v", traffic, got.Job.Hosts, got.Messages, want)
		}
	}
}

func TestDownIsRoutedAroundBeforeTheTraffic(t *testing.T) {
	runs := simulated(t, parsed(t, rails+"traffic: {pattern: all-to-all, size: 256KiB}\nsweep: {down: [none, spine1, node8, node8/softib1]}")).Runs
	for i, run := range runs {
		if ranks := []int{16, 16, 14, 16}[i]; run.Outcome != Finished || run.Dropped != 0 || run.Traffic[0].Job.Ranks != ranks {
			t.Errorf("%s: %s, %d dropped, %d ranks", run.Label, run.Outcome, run.Dropped, run.Traffic[0].Job.Ranks)
		}
	}
	if runs[2].Warnings != nil || !strings.Contains(fmt.Sprint(runs[3].Warnings), "node8, which has only 1 of the 2 ports that other hosts have, since the rest are down") {
		t.Errorf("the warnings are %q and %q", runs[2].Warnings, runs[3].Warnings)
	}
	if runs[1].Seconds < 1.1*runs[0].Seconds || runs[3].Seconds < 1.5*runs[0].Seconds {
		t.Errorf("whole %g s, without a spine %g, without an adapter %g", runs[0].Seconds, runs[1].Seconds, runs[3].Seconds)
	}
}

func TestALostMessageIsNoMistakeOfTheWorkload(t *testing.T) {
	run := runOf(t, "ack-timeout: 100us\nfaults: {at: 10us, down: node2}", "workload", goalFile(t, "send 1000000b to 1", "recv 1000000b from 0"))
	if run.Outcome != Incomplete || run.Traffic[0].Job.Finished {
		t.Errorf("%s: %+v", run.Outcome, run.Traffic[0].Job)
	}
}

func TestALongComputeIsNoStall(t *testing.T) {
	run := runOf(t, "", "workload", goalFile(t, "a: calc 600000000000; b: send 8b to 1; b requires a", "recv 8b from 0"))
	if near(t, "the time", run.Seconds, 600, 1e-4); run.Outcome != Finished {
		t.Error(run.Outcome)
	}
}

// With a network that takes nearly no time, a pipeline of p stages and m micro-batches takes m + p - 1 turns.
func TestTrainingHasThePipelineBubble(t *testing.T) {
	job := runOf(t, rails+"traffic: {tflops: 0.01, training: {parameters: 10M, layers: 4, tokens: 100, micro-batches: 6, pipeline-parallel: 4, data-parallel: 1}}").Traffic[0].Job
	near(t, "the time", job.Seconds, (6+4-1)*6*2.5e6*100/1e10, 0.1)
	near(t, "the idle share", job.Idle, 100*3.0/9, 0.1)
}

func TestJobErrors(t *testing.T) {
	swap := goalFile(t, "s: send 70000b to 1; r: recv 70000b from 1; r requires s", "s: send 70000b to 0; r: recv 70000b from 0; r requires s")
	for text, want := range map[string]string{
		"traffic: {workload: " + swap + "}":                                  "job.goal:3: rank 0's s (send of 70000 bytes to rank 1, tag 0) is in a cycle",
		"traffic: {workload: " + swap + ", hosts: node1}":                    "test.yaml:2: the workload has 2 ranks, and the 1 hosts have room for 1",
		"traffic: {workload: " + swap + ", hosts: node1, placement: listed}": "the list has 1 hosts",
		"traffic: {workload: " + swap + ", size: 1}":                         "takes no size",
		"traffic: {workload: " + goalFile(t, "recv 8b from -1", "") + "}":    "job.goal:3: rank 0's receive from any rank, tag 0 is an unmatched receive",
		"traffic: {pattern: stream, ranks-per-host: 2}":                      `only collectives, workload and training take "ranks-per-host"`,
		"traffic: {pattern: all-gather, hosts: node1}":                       "needs at least two ranks",
		"traffic: {pattern: tree-allreduce, size: 4GiB}":                     "messages of more than the limit of 2GiB",
		"traffic: {pattern: all-reduce, size: 64GiB, count: 10000}":          "the limit is 50 billion",
		"traffic: {pattern: stream, to: node4}\ndown: node4":                 "are down",
		"down: spine9": "test.yaml:2: ",
	} {
		if _, err := Simulate(t.Context(), parsed(t, text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
	if run := runOf(t, "traffic: {eager-limit: 1MiB}", "workload", swap); run.Outcome != Finished {
		t.Errorf("with a higher limit: %s", run.Outcome)
	}
}

func TestProgressRisesToOne(t *testing.T) {
	var shares []float64
	s := parsed(t, rails+"traffic: {pattern: all-reduce, size: 32MiB}")
	if _, err := Simulate(t.Context(), s, Options{Progress: func(share float64) { shares = append(shares, share) }}); err != nil {
		t.Fatal(err)
	}
	if middle := shares[len(shares)/2]; !slices.IsSorted(shares) || shares[len(shares)-1] < 0.999 || middle < 0.3 || middle > 0.7 {
		t.Error(shares)
	}
}

func TestAChangedWorkloadIsRunAgain(t *testing.T) {
	path, keys := goalFile(t, "calc 1"), map[string]bool{}
	for _, text := range []string{"calc 1", "calc 2", "calc 1"} {
		if err := os.Rename(goalFile(t, text), path); err != nil {
			t.Fatal(err)
		}
		b, err := OpenBatch(t.Context(), parsed(t, "traffic: {workload: "+path+"}"), Options{}, t.TempDir(), "")
		if err != nil {
			t.Fatal(err)
		}
		keys[b.Missing()[0]] = true
	}
	if len(keys) != 2 {
		t.Error(keys)
	}
}
