//go:build linux

package programs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestThePyTorchExample(t *testing.T) {
	harness.Long(t)
	bin, example := filepath.Join(harness.Root(), ".tools", "pytorch", "bin"), filepath.Join(harness.Root(), "examples", "pytorch")
	python := filepath.Join(bin, "python3")
	harness.Require(t, python)
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		harness.Contains(t, f.On("node[1,3]", python, filepath.Join(example, "job.py")).Output(), "node1: the result is right", "node3: the result is right")
		crossed(t, f, "node3", 16_000_000)
	})
	path := "PATH=" + bin + ":" + filepath.Dir(harness.Binary(t)) + ":" + os.Getenv("PATH")
	harness.Contains(t, harness.Command(t, filepath.Join(example, "run.sh")).Setenv(path).Output(), "node3: the result is right")
}
