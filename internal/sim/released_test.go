package sim

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/internal/sim/scenario"
)

// releasedResults was written by release 6057a72. To write it again, set SOFTIB_RELEASE to that binary.
const releasedResults = "testdata/released/results.txt"

func releasedScenarios() (paths []string) {
	for name := range strings.FieldsSeq(`adaptive blocking clos-96 data-rate deadlock faults incast lane-weights long-link
		message-size mpi-ddr mpi-qdr mpi-sdr spanning-tree switch-latency`) {
		paths = append(paths, "../../examples/sim/"+name+".yaml")
	}
	return append(paths, "testdata/released/patterns.yaml", "testdata/released/large.yaml", "testdata/released/congestion.yaml",
		"testdata/released/prefetched.yaml")
}

// summarise gives a line for each run, with its totals and a digest of all its other figures.
func summarise(path string, r *Report) (lines string) {
	for _, run := range r.Runs {
		if run.Settings["congestion-control"] == "on" {
			continue // its defaults have changed
		}
		digest := sha256.New()
		fmt.Fprintln(digest, run.Marked, run.CPU, run.Deadlock, run.Interval)
		for _, t := range run.Traffic {
			fmt.Fprintln(digest, t.Messages, t.Undelivered, t.Bytes, t.Gbps, t.SenderGbps, t.Latency, t.Completion, t.Timeline)
		}
		links := run.Hottest
		for _, tree := range run.Congestion {
			links = append(links, tree.Link)
		}
		for _, l := range links {
			fmt.Fprintln(digest, l.From, l.To, l.Busy, l.Stalled)
		}
		lines += fmt.Sprintf("%s %s: %s after %g s, %d packets, %d dropped, %.6x\n",
			filepath.Base(path), cmp.Or(run.Label, "-"), run.Outcome, run.Seconds, run.Packets, run.Dropped, digest.Sum(nil))
	}
	return lines
}

func writeReleasedResults(t *testing.T, release string) {
	var text strings.Builder
	for _, path := range releasedScenarios() {
		var r Report
		out, err := exec.CommandContext(t.Context(), release, "sim", path, "--json").Output()
		if err = cmp.Or(err, json.Unmarshal(out, &r)); err != nil {
			t.Fatal(path, err)
		}
		text.WriteString(summarise(path, &r))
	}
	if err := os.WriteFile(releasedResults, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestReleasedScenariosGiveTheSameResults(t *testing.T) {
	if release := os.Getenv("SOFTIB_RELEASE"); release != "" {
		writeReleasedResults(t, release)
	}
	want, err := os.ReadFile(releasedResults)
	if err != nil {
		t.Fatal(err)
	}
	runs := 0
	for _, path := range releasedScenarios() {
		s, err := scenario.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(summarise(path, simulated(t, s))) {
			if runs++; !strings.Contains(string(want), line) {
				t.Errorf("%s lacks %s", releasedResults, line)
			}
		}
	}
	if lines := strings.Count(string(want), "\n"); runs != lines {
		t.Errorf("there were %d runs, and the release had %d", runs, lines)
	}
}
