//go:build linux

package harness

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Missing ends a test that lacks something: with a failure in CI, and otherwise a skip.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Require ends the test unless each program is installed.
func Require(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Missing(t, "%s is not installed; \"make tools\" installs it", program)
		}
	}
}

// RequireRoot skips the test for an ordinary user.
func RequireRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

// IsLong reports whether the slow tests were asked for.
func IsLong() bool { return os.Getenv("SOFTIB_LONG") != "" }

// Long skips a slow test, unless those were asked for.
func Long(t testing.TB) {
	t.Helper()
	if !IsLong() {
		t.Skip("slow; \"make test-long\" runs it")
	}
}

// Data returns the path of a real file, such as "topologies/ufm-lab-2021.topo".
func Data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("SOFTIB_TESTDATA")
	if dir == "" {
		Missing(t, "SOFTIB_TESTDATA is not set")
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	check(t, err)
	return path
}

// RDMA65 returns the prefix under which rdma-core 65 is installed. Its programs are in bin/.
func RDMA65(t testing.TB) string {
	t.Helper()
	prefix := cmp.Or(os.Getenv("SOFTIB_RDMA65"), filepath.Join(Root(), ".tools", "rdma65"))
	if _, err := os.Stat(filepath.Join(prefix, "bin", "ibv_devinfo")); err != nil {
		Missing(t, "rdma-core 65 is not in %s; \"make tools\" installs it if micromamba or conda is there", prefix)
	}
	return prefix
}

// MPI65 returns the prefix under which Open MPI and UCX are installed with rdma-core 65.
func MPI65(t testing.TB) string {
	t.Helper()
	prefix := RDMA65(t)
	if _, err := os.Stat(filepath.Join(prefix, "bin", "mpirun")); err != nil {
		Missing(t, "Open MPI is not in %s; \"make tools\" installs it if micromamba or conda is there", prefix)
	}
	return prefix
}

// TempDir is t.TempDir for a folder that every user can read.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "softib-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

// Compile builds a program that every user can run, and returns its path:
//
//	Compile(t, "cc", "testdata/check.c", "-libverbs")
func Compile(t testing.TB, compiler string, args ...string) string {
	t.Helper()
	Require(t, compiler)
	path := filepath.Join(TempDir(t), "program")
	Command(t, compiler, append([]string{"-o", path}, args...)...).Output()
	return path
}

// LikeDocker returns a program that runs its arguments with the system calls and the capabilities that Docker allows by default.
func LikeDocker(t testing.TB) string {
	t.Helper()
	return Compile(t, "cc", filepath.Join(Root(), "test", "harness", "testdata", "like_docker.c"))
}

// writeProgram writes an executable file. A child forked meanwhile would hold it
// open for writing, and running it would fail with ETXTBSY.
func writeProgram(path string, image []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, image, 0o755)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
