//go:build linux

package uverbs

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/supervisor"
)

// pinnedSize returns the size of the pages that hardware would pin for r.
func pinnedSize(r *region) uint64 {
	m, page := r.Memory(), uint64(os.Getpagesize())
	if m.Access&adapter.OnDemand != 0 || r.deviceMemory != nil {
		return 0
	}
	return (m.Addr%page + m.Len + page - 1) / page * page
}

// pin warns when a process first goes over its limit of locked memory.
func (c *Context) pin(r *region) {
	if c.locked == nil {
		c.locked = map[*supervisor.Process]uint64{}
	}
	before := c.locked[r.owner]
	after := before + pinnedSize(r)
	c.locked[r.owner] = after
	var limit unix.Rlimit
	if unix.Prlimit(r.owner.Pid(), unix.RLIMIT_MEMLOCK, nil, &limit) == nil && before <= limit.Cur && after > limit.Cur {
		c.Adapter.Env.Report(c.Adapter.Finding(finding.LockedMemory, nil, "process %d has registered %d KiB, and its RLIMIT_MEMLOCK is %d KiB: on hardware, ibv_reg_mr would fail for an ordinary user",
			r.owner.Pid(), after>>10, limit.Cur>>10))
	}
}

func (c *Context) unpin(r *region) {
	if c.locked[r.owner] -= pinnedSize(r); c.locked[r.owner] == 0 {
		delete(c.locked, r.owner)
	}
}
