package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfTasksInAStep(t *testing.T) {
	limitstest.Boundary(t, limitstest.Most("Tasks of one srun", "1,024"), "start one on each node", func(tasks int) error {
		_, err := layOut(threeNodes, environment(fmt.Sprintf("%d,1(x2)", tasks-2), "0", "0"))
		return err
	})
}

func TestLimitOfTasksInAnArray(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for sbatch is a shell script")
	}
	most, dir := limitstest.Most("Tasks of a sweep's job array", "1,000"), t.TempDir()
	// This sbatch gives its last argument and the first task's line for a job id.
	const sbatch = "#!/bin/sh\nfor last; do :; done\necho $last $(grep '^0)')\n"
	if err := os.WriteFile(filepath.Join(dir, "sbatch"), []byte(sbatch), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	array := Array{Command: []string{"true"}, Variable: "RUNS"}
	for i := range most + 1 {
		array.Items = append(array.Items, strconv.Itoa(i))
	}
	job, err := array.Submit(t.Context())
	if want := fmt.Sprintf("--array=0-%d 0) export RUNS='0 %d'", most-1, most); err != nil || !strings.HasPrefix(string(job), want) {
		t.Errorf("sbatch was given %q, want %q: %v", job, want, err)
	}
}
