//go:build linux

package parts

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

// With timeout 8, a QP gives up after 30 ms without an answer.
func TestAStoppedPartCausesNoTimeout(t *testing.T) {
	parts := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{}))
	f := parts[0]
	server, client := f.StartPair("node3", "node1", strings.Fields("ib_read_bw -F -e -u 8 -q 8 -t 4 -s 300000 -n 200")...)
	for turn := 0; !client.Ended(); turn++ {
		time.Sleep(150 * time.Millisecond)
		daemon := parts[turn%2].Daemon
		daemon.Signal(syscall.SIGSTOP)
		time.Sleep(300 * time.Millisecond)
		daemon.Signal(syscall.SIGCONT)
	}
	result := client.Wait()
	if why := softib(f, "why").Output(); result.Status != 0 || strings.Contains(why, "no ACK came") {
		t.Fatalf("%s\n%s", result, why)
	}
	server.Output()
}

func TestAPacketLostInAnotherPartTimesOutUnderLoad(t *testing.T) {
	f := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{}))[0]
	_, load := f.StartPair("node4", "node2", strings.Fields("ib_write_bw -F -s 65536 --run_infinitely -D 1")...)
	load.WaitFor(" 65536 ")
	softib(f, "fault drop node3 --filter op=send").Output()
	_, client := f.StartPair("node3", "node1", "ibv_rc_pingpong", "-e")
	harness.Contains(t, client.Wait().String(), "transport retry counter exceeded")
}
