//go:build linux

package commands

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/softib/softib/test/harness"
)

// fill writes files, by their paths in dir, and returns a check that they are unchanged.
func fill(t *testing.T, dir string, files map[string]string) (unchanged func()) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return func() {
		t.Helper()
		for name, want := range files {
			if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != want {
				t.Errorf("%s has changed: %v, %.50q", name, err, got)
			}
		}
	}
}

func TestUpAndDownLeaveTheUsersFilesAlone(t *testing.T) {
	t.Parallel()
	f := harness.New(t, harness.Config{})
	t.Cleanup(func() { f.Softib("down").Run() })
	long := strings.Repeat("mine\n", 1<<18)
	unchanged := fill(t, f.Dir, map[string]string{
		"host-files/mine": "a", "host-files-1/mine": "b", "log": long, "log.old": "c", "log-2.old": "d",
	})
	harness.Contains(t, f.Softib("up", "-d").Run().Stderr, "the log is "+filepath.Join(f.Dir, "log-2"))
	f.On("node1", "cat", "/etc/hosts").Output()
	f.Softib("down").Output()

	// Our own log is now due to be put aside, but not over the user's file.
	ours, err := os.ReadFile(filepath.Join(f.Dir, "log-2"))
	if err != nil {
		t.Fatal(err)
	}
	fill(t, f.Dir, map[string]string{"log-2": string(ours) + long})
	f.Softib("up", "-d").Output()
	f.Softib("down").Output()
	unchanged()

	unchanged = fill(t, f.Dir, map[string]string{"control.sock": "e"})
	f.Softib("up", "-d").Fails("control.sock is in the way")
	f.Softib("down").Run()
	unchanged()
}

func TestUpClearsAwayWhatAKilledFabricLeft(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{})
	f.Daemon.Signal(syscall.SIGKILL)
	f.Daemon.Wait()
	again := f.Softib("up").Start()
	again.WaitFor(" is up")
	again.Signal(syscall.SIGTERM)
	again.Output()
	if left, err := os.ReadDir(f.Dir); err != nil || len(left) > 0 {
		t.Errorf("the directory still has %v (%v)", left, err)
	}
}
