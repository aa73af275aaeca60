//go:build linux

package mlx5

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// The adapter's clock counts nanoseconds from epoch. A program meets it in three places:
//
//	a CQE           has the time at which it was written, if its CQ asked for timestamps.
//	the clock info  has one reading together with the time of day. The rate is exact, so it never changes.
//	the clock page  has the counter, which ibv_query_rt_values_ex reads with no system call.
//
// Nothing tells us of a read of the counter, and to keep it exact would take a core. So it moves
// in steps: whenever the poller is awake, and with each timestamp.

const clockKHz = 1_000_000

var epoch = time.Now()

// mmapOffset returns where the device's file has the page that the provider maps by a command and an index.
func mmapOffset(command, index int) int64 {
	return int64(index>>8<<16|command<<8|index&0xFF) * int64(pageSize)
}

// startClock fills the two pages. If the fabric's limits leave no room for them, the context has neither.
func (c *rings) startClock() {
	info, err := c.MapFile(mmapOffset(abi.MLX5_IB_MMAP_CLOCK_INFO, abi.MLX5_IB_CLOCK_INFO_V1), pageSize)
	if err != nil {
		return
	}
	now := time.Now()
	*uverbs.View[abi.Mlx5ClockInfo](info) = abi.Mlx5ClockInfo{
		Nsec: uint64(now.UnixNano()), Cycles: uint64(now.Sub(epoch)), Mult: 1, Mask: math.MaxInt64, OverflowPeriod: math.MaxInt64,
	}
	_ = unix.Munmap(info) // it is a whole mapping
	if page, err := c.MapFile(mmapOffset(abi.MLX5_IB_MMAP_CORE_CLOCK, 0), pageSize); err == nil {
		c.clockPage.Store(&page)
		c.showTime(now)
	}
}

func (c *rings) stopClock() {
	if page := c.clockPage.Swap(nil); page != nil {
		_ = unix.Munmap(*page) // it is a whole mapping
	}
}

// showTime moves the counter on. The poller and a timestamp can come at once, and the counter never goes back.
func (c *rings) showTime(now time.Time) {
	page := c.clockPage.Load()
	if page == nil {
		return
	}
	counter, cycles := wordAt(*page, 0), uint64(now.Sub(epoch))
	// A program could make every attempt fail, so they are few.
	for range 4 {
		if old := counter.Load(); bigEndian(old) >= cycles || counter.CompareAndSwap(old, bigEndian(cycles)) {
			return
		}
	}
}

// stamp puts the time in the CQE that ends slot.
func (c *rings) stamp(slot []byte) {
	now := time.Now()
	c.showTime(now)
	be.PutUint64(slot[len(slot)-cqeSize+48:], uint64(now.Sub(epoch)))
}
