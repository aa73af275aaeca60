//go:build linux

package strict

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/softib/softib/internal/daemon/findings"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/test/harness"
)

// Each file of testdata/corpus is a program with a mistake, and with MENDED as 1 its twin with none.
// Comments in it say what the wrong one must give:
//
//	/* FINDING name */   a finding whose innermost frame in the file is this line
//	/* RELATED name */   one of that finding's other stacks has this line in the same way
//	/* ONLY model */     the other model has no such finding
//	/* HANGS */          it does not end, and the finding comes from "softib why"
//
// It must give no other warning, and the twin none at all. Both must exit with 0.

func TestMain(m *testing.M) { harness.Main(m) }

// twoDevices gives the host "both" two adapters, so that one process holds both ends of a connection.
const twoDevices = "../verbs/testdata/two-devices.net"

var markPattern = regexp.MustCompile(`/\* (FINDING|RELATED|ONLY|HANGS) ?([\w-]*) \*/`)

// A mark is a finding's name at a line.
type mark struct {
	name string
	line int
}

type corpusCase struct {
	source            string
	findings, related []mark
	only              string
	hangs             bool
	wrong, mended     string
}

func readCase(t *testing.T, source string) *corpusCase {
	text, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	c := &corpusCase{source: source}
	for i, line := range strings.Split(string(text), "\n") {
		for _, m := range markPattern.FindAllStringSubmatch(line, -1) {
			switch m[1] {
			case "FINDING":
				c.findings = append(c.findings, mark{m[2], i + 1})
			case "RELATED":
				c.related = append(c.related, mark{m[2], i + 1})
			case "ONLY":
				c.only = m[2]
			default:
				c.hangs = true
			}
		}
	}
	if len(c.findings) == 0 {
		t.Fatalf("%s marks no finding", source)
	}
	return c
}

func corpusFiles(t *testing.T) []string {
	sources, err := filepath.Glob("testdata/corpus/*.c")
	if err != nil || len(sources) == 0 {
		t.Fatalf("the corpus is empty: %v", err)
	}
	return sources
}

func compile(t *testing.T, source string, flags ...string) string {
	return harness.Compile(t, "cc", slices.Concat([]string{"-g", "-Wall", "-Werror", "-pthread", "-Itestdata", source}, flags, []string{"-libverbs", "-lrdmacm"})...)
}

func TestCorpus(t *testing.T) {
	models := []string{"generic", "connectx6"}
	fabrics := map[string]*harness.Fabric{}
	for _, model := range models {
		fabrics[model] = harness.Up(t, harness.Config{File: twoDevices, Model: model, Args: []string{"--strict"}})
	}
	var running sync.Mutex // the cases are compiled side by side, and run one at a time
	for _, source := range corpusFiles(t) {
		t.Run(strings.TrimSuffix(filepath.Base(source), ".c"), func(t *testing.T) {
			t.Parallel()
			c := readCase(t, source)
			c.wrong, c.mended = compile(t, source, "-DMENDED=0"), compile(t, source, "-DMENDED=1")
			running.Lock()
			defer running.Unlock()
			for _, model := range models {
				if c.only == "" || c.only == model {
					t.Run(model, func(t *testing.T) { c.check(t, fabrics[model].With(t)) })
				}
			}
		})
	}
}

func report(f *harness.Fabric) (r findings.Report) {
	f.Softib("findings", "--json").JSON(&r)
	return r
}

// foundIn returns the findings of a program.
func foundIn(r findings.Report, program string) []findings.Finding {
	isOwn := func(f finding.Frame) bool { return f.Module == program }
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f findings.Finding) bool {
		return !slices.ContainsFunc(f.Stack, isOwn) && !slices.ContainsFunc(f.Related, func(s findings.Site) bool { return slices.ContainsFunc(s.Stack, isOwn) })
	})
}

// lineIn returns the innermost line of a stack that is in the case's own file, or 0.
func (c *corpusCase) lineIn(stack []finding.Frame) int {
	for _, frame := range stack {
		if strings.HasSuffix(frame.File, c.source) {
			return frame.Line
		}
	}
	return 0
}

func (c *corpusCase) check(t *testing.T, f *harness.Fabric) {
	f.On("both", c.mended).Output()
	if wrong := f.On("both", c.wrong).Start(); c.hangs {
		wrong.WaitUntil("softib has found the mistake", func() bool {
			f.Softib("why").Output()
			return slices.ContainsFunc(foundIn(report(f), c.wrong), func(f findings.Finding) bool { return f.Name == c.findings[0].name })
		})
		// It ends only after the report, since its end would add findings of what it leaves unfinished.
		defer wrong.Wait()
		defer wrong.Signal(syscall.SIGTERM)
	} else {
		wrong.Output()
	}
	r := report(f)
	for _, found := range foundIn(r, c.mended) {
		if found.Level == finding.Warning {
			t.Errorf("the mended twin gives %s", found.Text())
		}
	}
	var got, related []mark
	for _, found := range foundIn(r, c.wrong) {
		m := mark{found.Name, c.lineIn(found.Stack)}
		if got = append(got, m); found.Level == finding.Warning && !slices.Contains(c.findings, m) {
			t.Errorf("no mark stands for %s", found.Text())
		}
		for _, site := range found.Related {
			related = append(related, mark{found.Name, c.lineIn(site.Stack)})
		}
	}
	requireMarks(t, "finding", c.findings, got)
	requireMarks(t, "related place", c.related, related)
}

func requireMarks(t *testing.T, what string, want, got []mark) {
	for _, m := range want {
		if !slices.Contains(got, m) {
			t.Errorf("there is no %s of %s at line %d, only %v", what, m.name, m.line, got)
		}
	}
}
