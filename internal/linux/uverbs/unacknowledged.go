//go:build linux

package uverbs

import (
	"os"
	"runtime"
	"strconv"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/linux/abi"
)

// warnOfUnacknowledged runs after a CQ is destroyed. libibverbs then waits until the program
// has acknowledged every completion event that it has read. A program with one thread that
// has not done so hangs, as it does on hardware, and this says why.
func (c *Context) warnOfUnacknowledged(cmd *Command) {
	read := View[abi.UverbsDestroyCQResp](cmd.out[:]).CompEventsReported
	owed := read - acknowledged(cmd, cmd.destroyed.cookie, read)
	if owed == 0 || !isAlone(cmd) {
		return
	}
	f := c.Adapter.Finding(finding.EventsUnacknowledged, c.callerOf(cmd.Call),
		"ibv_destroy_cq will wait for ever: %s (process %d) has not passed %d of the CQ's events to ibv_ack_cq_events", cmd.Process.Name(), cmd.Process.Pid(), owed)
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	c.Adapter.Env.Report(f)
}

// acknowledged reads comp_events_completed from the program's struct ibv_cq, or else returns all.
func acknowledged(cmd *Command, cq uint64, all uint32) (n uint32) {
	// It follows five fields, a pthread_mutex_t and a pthread_cond_t.
	offset := uint64(32 + 40 + 48)
	if runtime.GOARCH == "arm64" {
		offset += 8
	}
	if all == 0 || cmd.Process.Read(abi.Bytes(&n), cq+offset) != nil || n > all {
		return all
	}
	return n
}

// isAlone reports whether the program has no other thread, which might yet acknowledge.
func isAlone(cmd *Command) bool {
	threads, _ := os.ReadDir("/proc/" + strconv.Itoa(cmd.Process.Pid()) + "/task")
	return len(threads) == 1
}
