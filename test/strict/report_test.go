//go:build linux

package strict

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/daemon/findings"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/test/harness"
)

// example gives one warning, whose name is exampleName.
const example, exampleName = "testdata/corpus/too_many_sges.c", "request-too-large"

func run(t *testing.T, f *harness.Fabric, args ...string) harness.Result {
	file, err := filepath.Abs(twoDevices)
	if err != nil {
		t.Fatal(err)
	}
	return f.Softib(append([]string{"run", "-f", file}, args...)...).Run()
}

func TestExitStatusAndSuppressions(t *testing.T) {
	f, wrong := harness.New(t, harness.Config{}), compile(t, example, "-DMENDED=0")
	for _, c := range []struct {
		flag, suppression, after string
		status                   int
		warns                    bool
	}{
		{flag: "--strict=false"},
		{flag: "--strict", warns: true},
		{flag: "--strict=fail", status: 3, warns: true},
		{flag: "--strict=fail", after: "; exit 7", status: 7, warns: true},
		{flag: "--strict=fail", suppression: "\ufeff# known\r\n" + exampleName + ": corpus/too_many_sges.c:11\r\n"},
		{flag: "--strict=fail", suppression: "request-*:main"},
		{flag: "--strict=fail", suppression: exampleName + ":too_many_sges.c:1\nleak", status: 3, warns: true},
	} {
		args := []string{c.flag}
		if c.suppression != "" {
			args = append(args, "--suppress", f.WriteFile("known.supp", c.suppression))
		}
		if r := run(t, f, append(args, "sh", "-c", wrong+c.after)...); r.Status != c.status || strings.Contains(r.Stderr, exampleName) != c.warns {
			t.Errorf("%+v: %s", c, r)
		}
	}
	f.Softib("run", "--strict", "--suppress", f.WriteFile("bad.supp", "\nlaek"), "true").Fails("bad.supp:2", "did you mean leak?")
	f.Softib("run", "--strict=warn", "true").Fails("--strict=fail")
	f.Softib("run", "--findings", "out.json", "true").Fails("need --strict")
}

func TestWhatIsLeftAtExitIsPrintedAndFailsNoJob(t *testing.T) {
	const source = "testdata/corpus/exit_without_teardown.c"
	f := harness.New(t, harness.Config{})
	for flag, printed := range map[string]bool{"-g": true, "-s": false} {
		r := run(t, f, "--strict=fail", compile(t, source, "-DMENDED=0", flag))
		if r.Status != 0 || strings.Contains(r.Stderr, "note: left-at-exit") != printed {
			t.Errorf("built with %s: %s", flag, r)
		}
	}
}

func TestDownFailsAfterAWarning(t *testing.T) {
	f := harness.Up(t, harness.Config{File: twoDevices, Args: []string{"--strict=fail"}})
	f.On("both", compile(t, example, "-DMENDED=0")).Output()
	if r := f.Softib("down").Run(); r.Status != 3 || !strings.Contains(r.Stderr, "too_many_sges.c:11") {
		t.Error(r)
	}
}

func TestMPIRunFailsAfterAWarning(t *testing.T) {
	wrong := compile(t, "testdata/corpus/leak_of_a_cq.c", "-DMENDED=0")
	f := harness.Up(t, harness.Config{File: twoDevices, Args: []string{"--strict=fail"}})
	for _, c := range []struct {
		args   []string
		status int
	}{
		{[]string{"--", wrong}, 3},
		{[]string{"--", wrong}, 3}, // a repeat fails its job too
		{[]string{"--", "true"}, 0},
		{[]string{"--strict=fail", "--", wrong}, 3}, // on a fabric of its own
	} {
		if r := f.Softib(append([]string{"mpirun", "--mpirun", "mpirun.openmpi", "-n", "1"}, c.args...)...).Run(); r.Status != c.status {
			t.Errorf("%v: %s", c.args, r)
		}
	}
}

func TestFindingsOfAnotherPartAreGathered(t *testing.T) {
	f := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{Args: []string{"--strict=fail"}}))[0]
	f.On("node3", compile(t, "testdata/corpus/leak_of_a_cq.c", "-DMENDED=0")).Output()
	if got := new(report(f)).Warnings(); len(got) != 1 || got[0].Host != "node3" {
		t.Errorf("the first part lists %+v", got)
	}
	if r := f.Softib("down").Run(); r.Status != 3 || !strings.Contains(r.Stderr, "leak: node3") {
		t.Error(r)
	}
}

func TestReceivesAreCountedAfterPostsAreNoLongerSeen(t *testing.T) {
	f := harness.New(t, harness.Config{})
	for mended, status := range map[string]int{"0": 3, "1": 0} {
		program := compile(t, "testdata/late_receive.c", "-DMENDED="+mended)
		for _, model := range []string{"generic", "connectx6"} {
			if r := run(t, f, "--strict=fail", "--adapter", model, program); r.Status != status || strings.Contains(r.Stderr, "receive-queue-overflow") != (status != 0) {
				t.Errorf("MENDED=%s on %s: %s", mended, model, r)
			}
		}
	}
}

func TestReportFiles(t *testing.T) {
	f := harness.New(t, harness.Config{})
	run(t, f, "--strict", "--findings", "out.json", "--findings", "out.sarif", compile(t, example, "-DMENDED=0"))
	var (
		report findings.Report
		sarif  struct {
			Runs []struct {
				Results []struct {
					RuleID    string
					Locations []struct {
						PhysicalLocation struct{ Region struct{ StartLine int } }
					}
				}
			}
		}
	)
	for name, into := range map[string]any{"out.json": &report, "out.sarif": &sarif} {
		text, _ := os.ReadFile(filepath.Join(f.Work, name))
		if err := json.Unmarshal(text, into); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	if got := report.Findings; len(got) != 1 || got[0].Name != exampleName || got[0].Host != "both" || got[0].PID == 0 || !strings.HasPrefix(got[0].Object, "QP 0x") {
		t.Errorf("the JSON has %+v", got)
	}
	if got := sarif.Runs[0].Results; len(got) != 1 || got[0].RuleID != exampleName || got[0].Locations[0].PhysicalLocation.Region.StartLine != 11 {
		t.Errorf("the SARIF has %+v", got)
	}
}

func TestStacksOfOtherBuilds(t *testing.T) {
	f := harness.New(t, harness.Config{})
	for flags, place := range map[string]string{
		"-O2":               `main \S+/too_many_sges.c:11\n`,
		"-no-pie -gdwarf-4": `main \S+/too_many_sges.c:11\n`,
		"-g0":               `main \(\S+/program\+0x\w+\)\n`,
		"-s":                `#\d \(\S+/program\+0x\w+\)\n`,
	} {
		program := compile(t, example, append(strings.Fields(flags), "-DMENDED=0")...)
		for _, model := range []string{"generic", "connectx6"} {
			if r := run(t, f, "--strict", "--adapter", model, program); !regexp.MustCompile(place + `(?s:.*)The QP was made at`).MatchString(r.Stderr) {
				t.Errorf("%s on %s: %s", flags, model, r)
			}
		}
	}
}

func TestAStackPassesOverOldReturnAddresses(t *testing.T) {
	r := run(t, harness.New(t, harness.Config{}), "--strict", compile(t, "testdata/old_frames.c"))
	if !regexp.MustCompile(`give_up \S+:13\n +#\d main \S+:20\n`).MatchString(r.Stderr) {
		t.Error(r)
	}
}

// A debugger and LeakSanitizer each take the threads that softib has set breakpoints in.
func TestOtherTracersStillWork(t *testing.T) {
	f := harness.Up(t, harness.Config{File: twoDevices, Model: "connectx6", Args: []string{"--strict"}})
	f.On("both", compile(t, example, "-DMENDED=1", "-fsanitize=address")).Output()
	f.On("both", "strace", "-o", "/dev/null", compile(t, example, "-DMENDED=1")).Output()
}

func TestAnInlineListIsSentOrReported(t *testing.T) {
	f := harness.Up(t, harness.Config{File: twoDevices, Args: []string{"--strict"}})
	sent := strings.Contains(f.On("both", compile(t, "testdata/inline_list.c")).Output(), "sent")
	if reported := slices.ContainsFunc(report(f).Findings, func(f findings.Finding) bool { return f.Name == "inline-list-lost" }); sent == reported {
		t.Errorf("sent: %v, reported: %v", sent, reported)
	}
}

func TestTheManualHasEachFinding(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "strict.md"))
	if err != nil {
		t.Fatal(err)
	}
	var documented, declared []string
	for _, section := range strings.Split(string(page), "\n### `")[1:] {
		name, text, _ := strings.Cut(section, "`")
		if documented = append(documented, name); !strings.Contains(text, "**Cure:**") || !strings.Contains(text, "\n\n    ") {
			t.Errorf("the section of %s lacks an example or a cure", name)
		}
	}
	for _, kind := range finding.Kinds() {
		declared = append(declared, kind.Name)
	}
	if slices.Sort(documented); !slices.Equal(documented, declared) {
		t.Errorf("the manual has %v\nand softib has %v", documented, declared)
	}
}
