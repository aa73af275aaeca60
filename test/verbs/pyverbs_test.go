//go:build linux

package verbs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// Debian ships rdma-core's suite as documentation, for its own Python.
const (
	suiteDir = "/usr/share/doc/rdma-core/tests"
	python   = "/usr/bin/python3"
)

// unpackSuite returns the suite's runner, with the tests beside it: the vendor-neutral ones, and for a ConnectX those of mlx5.
func unpackSuite(t *testing.T, f *harness.Fabric) string {
	if _, err := os.Stat(suiteDir); err != nil {
		harness.Missing(t, "rdma-core's tests are not in %s", suiteDir)
	}
	dir := filepath.Join(harness.TempDir(t), "tests")
	others := "test_efa*"
	if !f.IsConnectX() {
		others += " test_mlx5_*"
	}
	harness.Command(t, "sh", "-c", `cp -r "$0" "$1" && cd "$1" && gunzip *.gz && rm $2`, suiteDir, dir, others).Output()
	return filepath.Join(dir, "run_tests.py")
}

// outcome matches a test's name and, perhaps after its description, its result.
var outcome = regexp.MustCompile(`(?ms)^\w+ \(tests\.([\w.]+)\).*?(?: \.\.\. |^)(ok|skipped [^\n]*|FAIL|ERROR)$`)

// runSuite requires that no test fails, and returns each test's result.
func runSuite(t *testing.T, f *harness.Fabric, runner string) map[string]string {
	cmd := f.On("node1", python, runner, "-v")
	cmd.Timeout = 5 * harness.Patience
	r := cmd.Run()
	if r.Status != 0 {
		t.Fatal(r)
	}
	results := map[string]string{}
	for _, m := range outcome.FindAllStringSubmatch(r.Stderr, -1) {
		results[m[1]] = m[2]
	}
	return results
}

var isolated = harness.Config{Args: []string{"--isolate"}}

func TestPythonSuite(t *testing.T) { harness.UpEachModel(t, isolated, passesTheSuite) }

func passesTheSuite(t *testing.T, f *harness.Fabric) {
	results := runSuite(t, f, unpackSuite(t, f))
	neutral, mlx5 := 0, 0
	for name, result := range results {
		switch {
		case result == "ok" && strings.HasPrefix(name, "test_mlx5_"):
			mlx5++
		case result == "ok":
			neutral++
		case strings.HasPrefix(name, "test_rdmacm."), strings.HasPrefix(name, "test_mlx5_timestamp.") && !strings.Contains(name, "_raw_"):
			t.Errorf("%s: %s", name, result)
		}
	}
	t.Logf("of %d tests, %d vendor-neutral ones passed, and %d of mlx5", len(results), neutral, mlx5)
	switch {
	case !f.IsConnectX():
		passesWhatSoftRoCEDoes(t, results)
		if neutral < 90 {
			t.Error("want at least 90")
		}
	case neutral < 135 || mlx5 < 12:
		t.Error("want at least 135 and 12")
	}
}

func passesWhatSoftRoCEDoes(t *testing.T, results map[string]string) {
	list, err := os.ReadFile(harness.Data(t, "soft-roce-passes.txt"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range strings.Fields(string(list)) {
		if results[name] != "ok" && !strings.Contains(results[name], "skip RoCE test") {
			t.Errorf("Soft-RoCE passes %s; here: %q", name, results[name])
		}
	}
}

func TestPythonSuiteDoesNotFlake(t *testing.T) {
	harness.Long(t)
	harness.UpEachModel(t, isolated, func(t *testing.T, f *harness.Fabric) {
		runner := unpackSuite(t, f)
		for run := range 100 {
			runSuite(t, f, runner)
			t.Logf("run %d passed", run+1)
		}
	})
}
