//go:build linux

package hosts

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// twoDevices has a host "both" with two adapters.
const twoDevices = "../verbs/testdata/two-devices.net"

var modes = []string{"interrupt", "restart"}

// The supervisor's own test runs the same program, and checks that it makes every trapped call.
// Here the calls also reach the real drivers, and the hosts' TCP and UDP ports.
func TestCallsUnderSignalsEndAsTheyDoOutside(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{Unprivileged: true})
	storm := harness.Compile(t, "cc", "-pthread", "../../internal/linux/supervisor/testdata/storm.c")
	for _, mode := range modes {
		if outside, inside := f.Command(storm, mode).Output(), f.On("node1", storm, mode).Output(); inside != outside {
			t.Errorf("%s, outside:\n%s\non a host:\n%s", mode, outside, inside)
		}
	}
}

func TestDevicesUnderSignals(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{File: twoDevices})
	program := harness.Compile(t, "cc", "-Wall", "-Werror", "testdata/devices.c", "-libverbs", "-lrdmacm", "-libumad")
	for _, mode := range modes {
		f.On("both", program, mode).Output()
	}
}

// softib itself is a static Go program, whose runtime interrupts its threads with SIGURG.
func TestGoProgramThatInheritsATracer(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{})
	out := f.On("node1", "bash", "-c", "trap : USR1; softib exec node2 -- hostname; softib status").Output()
	harness.Contains(t, out, "node2\n", "bash")
}
