package report

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/plotter"

	"github.com/softib/softib/internal/sim"
	"github.com/softib/softib/internal/sim/scenario"
)

func hostile(t *testing.T) *sim.Report {
	t.Helper()
	s, err := scenario.Parse("s", []byte(`version: 1
name: </title><script>alert(1)</script>
traffic: [{name: "=cmd()<script>\e", pattern: incast}, {pattern: pingpong, count: 1}]
sweep: {size: [0, 64KiB, 256KiB]}`))
	if err != nil {
		t.Fatal(err)
	}
	r, err := sim.Simulate(t.Context(), s, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestCSV(t *testing.T) {
	var out bytes.Buffer
	if err := WriteCSV(&out, hostile(t)); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(&out).ReadAll()
	if err != nil || len(rows) != 7 {
		t.Fatal(rows, err)
	}
	for column, want := range map[string]string{"sweep_size": "64KiB", "traffic": "'=cmd()<script>\x1b", "bytes": "196608", "senders": "3"} {
		if got := rows[3][slices.Index(rows[0], column)]; got != want {
			t.Errorf("%s is %q, want %q", column, got, want)
		}
	}
}

func TestCompareShowsSmallerAndUnfinishedJobs(t *testing.T) {
	run := func(outcome sim.Outcome, ranks int, seconds float64) sim.Run {
		job := &sim.Job{Ranks: ranks, Seconds: seconds, Network: 50, Finished: outcome == sim.Finished}
		return sim.Run{Outcome: outcome, Traffic: []sim.Traffic{{Job: job}}}
	}
	rows := Compare(&sim.Report{Runs: []sim.Run{run(sim.Finished, 8, 2), run(sim.Finished, 8, 3), run(sim.Finished, 6, 1), run(sim.Incomplete, 8, 1)}})
	for i, want := range [][2]string{{"", "50.0 %"}, {"+50.0 %", "50.0 %"}, {"-50.0 % with 6 ranks", "50.0 %"}, {"", ""}} {
		if got := [2]string{rows[i].Change, rows[i].Network}; got != want {
			t.Errorf("run %d has %q, want %q", i+1, got, want)
		}
	}
}

func TestHTMLStandsAlone(t *testing.T) {
	var first, second bytes.Buffer
	for _, out := range []*bytes.Buffer{&first, &second} {
		if err := WriteHTML(out, hostile(t)); err != nil {
			t.Fatal(err)
		}
	}
	page := first.String()
	if page != second.String() || strings.Contains(page, "<script") || !strings.Contains(page, "Congestion trees") {
		t.Errorf("the page varies, has a script or lacks a tree:\n%.3000s", page)
	}
	sources := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(page, -1)
	if len(sources) < 6 {
		t.Errorf("%d plots", len(sources))
	}
	for _, source := range sources {
		svg, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(html.UnescapeString(source[1]), "data:image/svg+xml;base64,"))
		if err != nil || xml.Unmarshal(svg, new(struct{})) != nil || bytes.Contains(svg, []byte("<script")) {
			t.Errorf("not a plain picture: %.80s", source[1])
		}
	}
}

func TestASweepIsPlottedAgainstItsParameter(t *testing.T) {
	r := new(sim.Report)
	for i, load := range []string{"0.9", "0.9", "0.1", "0.1", "0.5", "0.5"} {
		seed := string(rune('1' + i%2))
		r.Runs = append(r.Runs, sim.Run{
			Label: "load=" + load + " seed=" + seed, Settings: map[string]string{"load": load, "seed": seed},
			Traffic: []sim.Traffic{{Name: "a", Gbps: float64(i)}},
		})
	}
	bandwidth, _ := byParameter(r, numericParameter(r.Runs))
	if want := (plotter.XYs{{X: 0.1, Y: 2.5}, {X: 0.5, Y: 4.5}, {X: 0.9, Y: 0.5}}); len(bandwidth.lines) != 1 || !slices.Equal(bandwidth.lines[0], want) {
		t.Errorf("the lines are %v", bandwidth.lines)
	}
	if r.Runs = r.Runs[:2]; numericParameter(r.Runs) != "" || len(sweepPictures(r)) != 0 || len(barCharts(r)) != 2 || barCharts(r)[0].Bars[1].Label != "load=0.9 seed=2" {
		t.Error("a sweep of seeds alone must get bars, with labels")
	}
}

func TestJobsStandSideBySide(t *testing.T) {
	s, err := scenario.Parse("s", []byte("version: 1\nhost: pcie3\ntraffic: {workload: ../../../examples/sim/halo.goal}\nsweep: {rate: [4xQDR, 4xSDR]}"))
	if err != nil {
		t.Fatal(err)
	}
	r, err := sim.Simulate(t.Context(), s, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var page, table bytes.Buffer
	if err := errors.Join(WriteHTML(&page, r), WriteCSV(&table, r)); err != nil {
		t.Fatal(err)
	}
	// The message takes 0.25 ms at QDR and 1 ms at SDR, beside 0.03 ms of compute.
	for _, want := range []string{
		"<span>rate=4xSDR</span>", "1.039 ms (+265.", "4 hosts, 4 switches, 8 links at 4xSDR", "pcie3: bus 12.5 GB/s", "<td>97.1 %",
		"out (send of 1000000 bytes", "Links on the critical path",
	} {
		if !strings.Contains(html.UnescapeString(page.String()), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if !regexp.MustCompile(`,algbw,busbw,job_seconds,network_percent\n.*\n.*,,,0\.00103\d+,97\.\d+\n$`).Match(table.Bytes()) {
		t.Error(&table)
	}
}
