//go:build linux

package soak

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A footprint is what the fabric's process holds while no program runs.
type footprint struct{ megabytes, threads, descriptors int }

func footprintOf(pid int) footprint {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	field := func(name string) int {
		return must(strconv.Atoi(string(regexp.MustCompile(name + `:\s+(\d+)`).FindSubmatch(status)[1])))
	}
	return footprint{field("RssAnon") >> 10, field("Threads"), len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))))}
}

// checkedTransfer runs rping, which compares every byte, before, during and after some trouble.
func checkedTransfer(t *testing.T, f *harness.Fabric, trouble func()) {
	port := strconv.Itoa(harness.FreePort(t))
	server := f.On("node4", "stdbuf", "-oL", "rping", "-s", "-d", "-V", "-S", "9000", "-p", port).Start()
	server.WaitFor("rdma_listen")
	client := f.On("node1", "sh", "-c", `rping -c -v -V -S 9000 -a node4 -p $0 | awk 'NR % 10 == 0 { print "."; fflush() }'`, port).Start()
	client.WaitFor(".")
	trouble()
	before := len(client.Printed())
	client.WaitUntil("more pings came back", func() bool { return len(client.Printed()) > before+4 })
	if printed := strings.Trim(client.Printed(), ".\n"); printed != "" {
		t.Fatal(printed)
	}
	client.Kill()
	server.Kill()
}

// failoverRounds spaces out failovers, since a standby takes seconds to miss its master.
const failoverRounds = 20

// failOver stops the master, and starts it again once the standby has taken over.
func failOver(t *testing.T, f *harness.Fabric) {
	master := func() string {
		var managers []struct{ At, State string }
		f.Softib("sm", "status", "--json").JSON(&managers)
		for _, m := range managers {
			if m.State == "master" {
				return m.At
			}
		}
		return ""
	}
	first := master()
	f.Softib("sm", "stop").Output()
	harness.Eventually(t, "the standby takes over", func() bool { now := master(); return now != "" && now != first })
	f.Softib("sm", "start", first).Output()
}

func TestStockProgramsUnderFaults(t *testing.T) {
	const fabric = "version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2}\nmanagers: [{at: spine1}, {at: spine2}]\n"
	harness.UpEachModel(t, harness.Config{Text: fabric}, runUnderFaults)
}

// runUnderFaults takes half of the time that was asked for, since there are two models.
func runUnderFaults(t *testing.T, f *harness.Fabric) {
	span, err := time.ParseDuration(os.Getenv("SOFTIB_SOAK"))
	if err != nil {
		span = 0
	}
	span /= 2
	// A ping-pong destroys its QP as soon as it is done, so the loss of a last ACK fails its peer, on hardware too.
	// ACKs are lost at node4, whose programs never end by themselves.
	f.Softib("fault", "drop", "node3", "--rate", "0.001", "--filter", "op!=ack").Output()
	f.Softib("fault", "drop", "node4", "--rate", "0.001", "--filter", "op=ack").Output()
	f.Softib("fault", "duplicate", "node1", "--rate", "0.01").Output()
	round := func(i int) {
		uplink := fmt.Sprintf("leaf%d:%d", 1+i%2, 3+i/2%2)
		for _, command := range []string{"ibv_rc_pingpong -c -e -n 200", "ib_read_bw -F -n 200 -t 16"} {
			server, client := f.StartPair("node3", "node1", strings.Fields(command)...)
			f.Softib("link", "down", uplink).Output()
			f.Softib("link", "up", uplink).Output()
			client.Output()
			server.Output()
		}
		checkedTransfer(t, f, func() {
			f.Softib("link", "down", uplink).Output()
			f.Softib("link", "up", uplink).Output()
			if span > 0 && i%failoverRounds == 1 {
				failOver(t, f)
			}
		})
		f.On("node2", "ibnetdiscover").Output()
		before := f.Received("node4")
		server, client := f.StartPair("node4", "node2", "ib_write_bw", "-F", "--run_infinitely")
		client.WaitUntil("its writes arrive", func() bool { return f.Received("node4") > before+64<<20 })
		client.Kill()
		server.Kill()
	}
	start, rounds := time.Now(), 0
	for ; rounds < 1 || time.Since(start) < span/10; rounds++ {
		round(rounds)
	}
	warm := footprintOf(f.Daemon.PID())
	for ; rounds < 3 || time.Since(start) < span; rounds++ {
		round(rounds)
	}
	var now footprint
	defer func() { t.Logf("after %d rounds the fabric holds %+v; it held %+v", rounds, now, warm) }()
	harness.Eventually(t, "the fabric holds no more than it did", func() bool {
		now = footprintOf(f.Daemon.PID())
		return now.megabytes <= warm.megabytes*3/2+16 && now.threads <= warm.threads+8 && now.descriptors <= warm.descriptors+2
	})
}
