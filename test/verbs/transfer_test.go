//go:build linux

package verbs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/softib/softib/test/harness"
)

// A transfer moves data back and forth, and compares every byte, until it is finished.
type transfer struct {
	t              *testing.T
	server, client *harness.Process
	input          io.Closer
}

func startTransfer(t *testing.T, f *harness.Fabric, clientHost, serverHost string, args ...string) *transfer {
	program := compile(t, "transfer.c")
	socket := filepath.Join(f.Work, clientHost+"-"+serverHost)
	_ = os.Remove(socket) // of an earlier transfer, if there was one
	start := func(host, role string) *harness.Cmd {
		// The shell prints the id that the program will have.
		return f.On(host, append([]string{"sh", "-c", `echo $$; exec "$@"`, "sh", program, role, socket}, args...)...)
	}
	client := start(clientHost, "client")
	input, err := client.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	x := &transfer{t, start(serverHost, "server").Start(), client.Start(), input}
	x.client.WaitFor("running")
	return x
}

// finish lets some more rounds run, and returns what the client printed.
func (x *transfer) finish() string {
	x.t.Helper()
	x.input.Close()
	printed := x.client.Output()
	harness.Contains(x.t, printed, "exact")
	harness.Contains(x.t, x.server.Output(), "exact")
	return printed
}

func kill(t *testing.T, p *harness.Process) {
	var pid int
	if _, err := fmt.Sscan(p.Printed(), &pid); err != nil {
		t.Fatal(err)
	}
	// It may have ended already, on the death of its peer.
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
		t.Fatal(err)
	}
	p.Wait()
}

const retriesExceeded = "failed: transport retry counter exceeded"

func TestCheckedTransfer(t *testing.T) {
	inEachSetting(t, func(t *testing.T, f *harness.Fabric) { startTransfer(t, f, "node1", "node3").finish() })
}

// Whichever uplink is in use, one of the two pulls cuts it.
func TestTransferSurvivesAPulledUplink(t *testing.T) {
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		for _, uplink := range []string{"leaf1:3", "leaf1:4"} {
			x := startTransfer(t, f, "node1", "node3")
			f.Softib("link", "down", uplink).Output()
			x.finish()
			f.Softib("link", "up", uplink).Output()
		}
	})
}

func TestPullingTheOnlyCableExceedsRetries(t *testing.T) {
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		t.Parallel() // it mostly waits for the retries
		x := startTransfer(t, f, "node1", "node3")
		f.Softib("link", "down", "node1").Output()
		harness.Eventually(t, "an end gives up", func() bool {
			return strings.Contains(x.client.Printed()+x.server.Printed(), retriesExceeded)
		})
	})
}

// mappedDevices counts the open devices whose queues the fabric holds.
func mappedDevices(t *testing.T, f *harness.Fabric) int {
	maps, err := os.ReadFile("/proc/" + strconv.Itoa(f.Daemon.PID()) + "/maps")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Count(string(maps), "/memfd:")
}

func TestKilledProgramIsFreedAndOthersGoOn(t *testing.T) {
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		bystander := startTransfer(t, f, "node1", "node4")
		before := mappedDevices(t, f)
		x := startTransfer(t, f, "node1", "node3")
		if during := mappedDevices(t, f); during != 2*before {
			t.Fatalf("the fabric maps %d devices, and %d before two more were opened", during, before)
		}
		kill(t, x.server)
		kill(t, x.client)
		harness.Eventually(t, "their queues are freed", func() bool { return mappedDevices(t, f) == before })
		bystander.finish()
	})
}

func TestAutomaticPathMigration(t *testing.T) {
	harness.UpEachModel(t, harness.Config{File: "testdata/two-ports.net"}, func(t *testing.T, f *harness.Fabric) {
		x := startTransfer(t, f, "node1", "node2", "2")
		f.Softib("link", "down", "node1:1").Output()
		harness.Contains(t, x.finish(), "migrated")
	})
}

func TestCaptureOfEachOperationDecodes(t *testing.T) {
	harness.UpEachModel(t, harness.Config{File: twoDevices}, func(t *testing.T, f *harness.Fabric) {
		program := compile(t, "data.c")
		capture := f.Capture("left:2")
		for _, name := range []string{"sizes_round_each_mtu", "atomics_in_host_order"} {
			f.On("both", program, name).Output()
		}
		file := capture.Stop()
		harness.WellFormed(t, file)
		seen := map[string]bool{}
		for _, opcode := range harness.Tshark(t, file, "infiniband.bth", "infiniband.bth.opcode") {
			seen[opcode] = true
		}
		const rcFetchAdd, ucSendFirst, ucWriteOnlyImmediate, udSendOnly = 20, 32, 43, 100
		want := []int{ucSendFirst, ucWriteOnlyImmediate, udSendOnly}
		for opcode := range rcFetchAdd + 1 {
			want = append(want, opcode)
		}
		for _, opcode := range want {
			if !seen[strconv.Itoa(opcode)] {
				t.Errorf("the capture has no packet with opcode %d", opcode)
			}
		}
	})
}
