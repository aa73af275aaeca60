//go:build linux

package harness

import (
	"os"
	"path/filepath"
	"testing"
)

// MockSSH returns a setting of PATH that hides the real ssh behind a script, so that no test can reach
// another machine. The script prints "mock" and each argument in brackets, and exits with 99.
func MockSSH(t testing.TB) string {
	t.Helper()
	dir := TempDir(t)
	check(t, writeProgram(filepath.Join(dir, "ssh"), []byte("#!/bin/sh\nprintf mock; printf '[%s]' \"$@\"; exit 99\n")))
	return "PATH=" + dir + ":" + filepath.Dir(Binary(t)) + ":" + os.Getenv("PATH")
}
