//go:build linux

package verbs

import (
	"path/filepath"
	"testing"

	"github.com/softib/softib/test/harness"
)

// alwaysSpin has doorbells polled on a loaded machine too, and in a program that a tracer slows down.
var alwaysSpin = []string{"SOFTIB_SPIN=always"}

func TestPolledDoorbells(t *testing.T) {
	const stress = "one_thread_loses_no_doorbell"
	f, program := harness.Up(t, harness.Config{File: twoDevices, Env: alwaysSpin}), compile(t, "polled.c")
	runCases(t, f, program)
	t.Run("other ways to build and run", func(t *testing.T) {
		f := f.With(t)
		f.On("both", program, stress).Setenv("LD_LIBRARY_PATH=" + filepath.Join(harness.RDMA65(t), "lib")).Output()
		f.On("both", compile(t, "polled.c", "-fsanitize=address"), stress).Setenv("ASAN_OPTIONS=detect_leaks=0").Output()
		f.On("both", "strace", "-f", "--seccomp-bpf", "-e", "trace=close,ioctl", "-o", "/dev/null", program, stress).Output()
		harness.Contains(t, f.On("both", "gdb", "-batch", "-ex", "run", "--args", program, stress).Setenv("DEBUGINFOD_URLS=").Output(), "exited normally")
	})
}

func TestDoorbellsThatStayTrapped(t *testing.T) {
	program := compile(t, "polled.c")
	for name, config := range map[string]harness.Config{
		"strict":       {File: twoDevices, Env: alwaysSpin, Args: []string{"--strict"}},
		"no free core": {File: twoDevices, Env: []string{"SOFTIB_SPIN=never"}},
	} {
		t.Run(name, func(t *testing.T) { harness.Up(t, config).On("both", program, "stays_trapped").Output() })
	}
}
