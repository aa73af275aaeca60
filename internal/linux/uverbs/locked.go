//go:build linux

package uverbs

import (
	"math/bits"
	"os"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// Linux charges a process's RLIMIT_MEMLOCK for each page of its regions and of its rings. We pin
// nothing, and this machine's limit is seldom the cluster's, so only a strict fabric keeps the account.

// defaultLockLimit is the RLIMIT_MEMLOCK of a system on which nobody has set one.
const defaultLockLimit = 8 << 20

// A lockAccount is the memory that hardware would have pinned for one process.
type lockAccount struct {
	regions, rings uint64
	reported       bool
}

// A lockCharge is one object's share of an account. The zero value has none.
type lockCharge struct {
	owner          *supervisor.Process
	regions, rings uint64
}

func wholePages(n uint64) uint64 {
	page := uint64(os.Getpagesize())
	return (n + page - 1) / page * page
}

func powerOfTwo(n uint64) uint64 { return 1 << bits.Len64(max(n, 1)-1) }

// The sizes, on a ConnectX-6, of a CQE, of a block of the send ring, of a scatter entry, and of the headers of a send request.
const cqeLen, sendBlockLen, scatterLen, sendHeadLen = 64, 64, 16, 192

func regionCharge(r *region) lockCharge {
	m := r.Memory()
	if m.Access&adapter.OnDemand != 0 || r.deviceMemory != nil {
		return lockCharge{}
	}
	return lockCharge{owner: r.owner, regions: wholePages(m.Addr%uint64(os.Getpagesize()) + m.Len)}
}

func cqCharge(cmd *Command, entries uint32) lockCharge {
	return lockCharge{owner: cmd.Process, rings: wholePages(powerOfTwo(uint64(entries)+1) * cqeLen)}
}

// srqCharge counts one entry of each request for its link to the next.
func srqCharge(cmd *Command, requests, sges uint32) lockCharge {
	return lockCharge{owner: cmd.Process, rings: wholePages(powerOfTwo(uint64(requests)+1) * powerOfTwo((uint64(sges)+1)*scatterLen))}
}

func qpCharge(cmd *Command, size *abi.UverbsQPCap, hasSRQ bool) lockCharge {
	request := sendHeadLen + max(uint64(size.MaxSendSGE)*scatterLen, uint64(size.MaxInlineData))
	n := powerOfTwo(uint64(size.MaxSendWR) * ((request + sendBlockLen - 1) / sendBlockLen * sendBlockLen))
	if !hasSRQ {
		n += powerOfTwo(uint64(size.MaxRecvWR)) * powerOfTwo(uint64(size.MaxRecvSGE)*scatterLen)
	}
	return lockCharge{owner: cmd.Process, rings: wholePages(n)}
}

// lock makes the charge for an object that has been made, and returns it for unlock. It reports a
// process when that first goes over its limit.
func (c *Context) lock(charge lockCharge, object string) lockCharge {
	if !c.IsStrict() || charge.regions+charge.rings == 0 {
		return lockCharge{}
	}
	if c.locked == nil {
		c.locked = map[*supervisor.Process]lockAccount{}
	}
	a := c.locked[charge.owner]
	a.regions, a.rings = a.regions+charge.regions, a.rings+charge.rings
	if limit := lockLimit(charge.owner); a.regions+a.rings > limit && !a.reported {
		a.reported = true
		f := c.Adapter.Finding(finding.LockedMemory, nil, "process %d would lock %d KiB for its regions and %d KiB for its queues, and its RLIMIT_MEMLOCK is %d KiB",
			charge.owner.Pid(), a.regions>>10, a.rings>>10, limit>>10)
		f.Object = object
		c.Adapter.Env.Report(f)
	}
	c.locked[charge.owner] = a
	return charge
}

func (c *Context) unlock(charge lockCharge) {
	if charge.owner == nil {
		return
	}
	a := c.locked[charge.owner]
	a.regions, a.rings = a.regions-charge.regions, a.rings-charge.rings
	if c.locked[charge.owner] = a; a.regions+a.rings == 0 {
		delete(c.locked, charge.owner)
	}
}

// lockLimit returns the bytes that a process may lock. Linux has no limit for one with CAP_IPC_LOCK.
// We hold that to its limit too if someone has chosen the limit, so that root can try an ordinary user's.
func lockLimit(p *supervisor.Process) uint64 {
	var limit unix.Rlimit
	if unix.Prlimit(p.Pid(), unix.RLIMIT_MEMLOCK, nil, &limit) != nil || limit.Cur == defaultLockLimit && p.Capable(unix.CAP_IPC_LOCK) {
		return unix.RLIM_INFINITY
	}
	return limit.Cur
}
