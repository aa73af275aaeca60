//go:build linux

package uverbs

import (
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/linux/abi"
)

// settleEvents runs after a CQ is destroyed. libibverbs then waits until the program has
// acknowledged as many completion events as we say it has read.
//
// A signal can fail a call that has not reached us yet, as it never fails a verb on hardware.
// If that call is ibv_req_notify_cq, a program such as qperf leaves its loop before it
// acknowledges the event that it has just read. That event is our doing, and is not counted.
// With no interrupted call, the fault is the program's, and it waits as it would on hardware.
func (c *context) settleEvents(io *ioctl) {
	cq, resp := io.destroyed, view[abi.UverbsDestroyCQResp](io.out[:])
	owed := resp.CompEventsReported - acknowledged(io, cq.cookie, resp.CompEventsReported)
	if owed == 0 || !isAlone(io) {
		return
	}
	warning := "ibv_destroy_cq will wait for ever: the program has not passed %d of the CQ's events to ibv_ack_cq_events"
	if owed == 1 && cq.spent && wasInterrupted(io, cq.interruptions) {
		warning = "a signal interrupted a call, as it would not on hardware, so ibv_destroy_cq does not wait for the %d event left unacknowledged"
		resp.CompEventsReported--
	}
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	c.adapter.Explain(why.Warning, 0, warning, owed)
}

// acknowledged reads comp_events_completed from the program's struct ibv_cq, or else returns all.
func acknowledged(io *ioctl, cq uint64, all uint32) (n uint32) {
	// It follows five fields, a pthread_mutex_t and a pthread_cond_t.
	offset := uint64(32 + 40 + 48)
	if runtime.GOARCH == "arm64" {
		offset += 8
	}
	if all == 0 || io.Process.Read(abi.Bytes(&n), cq+offset) != nil || n > all {
		return all
	}
	return n
}

// isAlone reports whether the program has no other thread, which might yet acknowledge.
func isAlone(io *ioctl) bool {
	threads, _ := os.ReadDir("/proc/" + strconv.Itoa(io.Process.Pid()) + "/task")
	return len(threads) == 1
}

// wasInterrupted reports whether the count of interrupted calls has grown. The count lags, and
// waiting for it delays only a program that would otherwise wait for ever.
func wasInterrupted(io *ioctl, before uint64) bool {
	const lag = 2 * time.Second
	io.Long()
	for start := time.Now(); io.Interruptions() == before; time.Sleep(time.Millisecond) {
		if time.Since(start) > lag {
			return false
		}
	}
	return true
}
