//go:build linux

package verbs

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestChaosShowsWhatHardwareMayDo(t *testing.T) {
	program := compile(t, "chaos.c")
	harness.UpEachModel(t, harness.Config{File: twoDevices, Args: []string{"--chaos", "7"}}, func(t *testing.T, f *harness.Fabric) {
		f.Daemon.WaitFor("--chaos 7 makes the same choices")
		runCases(t, f, program)
		harness.Contains(t, f.Softib("why").Output(), "chaos lost a message")
	})
}

func TestStockProgramsUnderChaos(t *testing.T) {
	harness.UpEachModel(t, harness.Config{Args: []string{"--chaos", "1"}}, func(t *testing.T, f *harness.Fabric) {
		pingPongs(t, f, "")
		perftest(t, f, "ib_send_lat -e", "ib_write_lat -s 4096", "ib_read_bw", "ib_atomic_bw", "ib_send_bw -c UD")
	})
}
