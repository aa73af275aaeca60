//go:build linux

package mlx5

import (
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

const (
	// maxUARs is how many doorbell pages fit below the offsets that have other meanings.
	maxUARs = 256
	// A page has one register for arming CQs, and four for sending.
	armRegister, firstSendRegister, sendRegisterSize = 0x20, 0x800, 0x100
	// searchPeriod is the least time between searches for doorbells that are unlikely to be hidden.
	searchPeriod = 100 * time.Microsecond
)

// A uar is a doorbell page.
//
// Hardware sees each write to a register. We see only the last, and clear it. So where QPs or CQs
// share a page, one's doorbell can hide another's, so after a doorbell we search all of them.
//
// For QPs that search takes a system call. The provider and UCX write to two registers in turn, so they can
// have hidden a doorbell only if both are full. If only one is, the search is put off by up to searchPeriod.
type uar struct {
	arm  *atomic.Uint64
	send [4]*atomic.Uint64

	inUse bool
	qps   []*queuePair
	// unsure is set from a doorbell until qps have been checked.
	unsure bool
}

func (c *rings) pages() []*uar {
	if list := c.uars.Load(); list != nil {
		return *list
	}
	return nil
}

// page returns the doorbell page that has an id.
func (c *rings) page(id uint32) (*uar, error) {
	if pages := c.pages(); uint64(id) < uint64(len(pages)) && pages[id].inUse {
		return pages[id], nil
	}
	return nil, uverbs.Invalid("the context has no doorbell page %d", id)
}

func (c *rings) allocUAR(cmd *uverbs.Command) error {
	var id int
	if err := c.Run(cmd, "allocating a doorbell page", func() (err error) { id, err = c.newPage(); return err }); err != nil {
		return err
	}
	if !c.polled.Swap(true) {
		c.Poll(c)
	}
	for attr, value := range map[uint16]int{
		abi.MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET: id * pageSize, abi.MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH: pageSize, abi.MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID: id,
	} {
		if err := cmd.Write(attr, abi.Bytes(&value)); err != nil {
			return err
		}
	}
	return cmd.SetHandle(abi.MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, uint32(id))
}

func (c *rings) newPage() (id int, err error) {
	pages := c.pages()
	if id = slices.IndexFunc(pages, func(p *uar) bool { return !p.inUse }); id >= 0 {
		pages[id].inUse = true
		return id, nil
	}
	var file unix.Stat_t
	_ = unix.Fstat(c.memory, &file) // it is open
	switch id = len(pages); {
	case id == maxUARs:
		return 0, uverbs.Refuse(unix.ENOMEM, "a context has at most %d doorbell pages", maxUARs)
	case int64((id+1)*pageSize) > file.Size:
		return 0, uverbs.Refuse(unix.ENOMEM, "doorbell pages are in a file, which the fabric's limit on file size (ulimit -f) keeps to %d KiB", file.Size>>10)
	case c.uarMemory == nil:
		if c.uarMemory, err = unix.Mmap(c.memory, 0, maxUARs*pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
			return 0, uverbs.Refuse(unix.ENOMEM, "the fabric cannot map the context's doorbells (see vm.max_map_count and ulimit -v): %v", err)
		}
	}
	memory := c.uarMemory[id*pageSize:]
	p := &uar{inUse: true, arm: wordAt(memory, armRegister)}
	for i := range p.send {
		p.send[i] = wordAt(memory, firstSendRegister+i*sendRegisterSize)
	}
	c.uars.Store(new(append(slices.Clip(pages), p)))
	return id, nil
}

func (c *rings) freeUAR(cmd *uverbs.Command) error {
	return c.Run(cmd, "freeing a doorbell page", func() error {
		p, err := c.page(uint32(cmd.Attr(abi.MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE).Data))
		if err == nil {
			p.inUse = false
		}
		return err
	})
}

// Rung implements fabric.Doorbells.
func (c *rings) Rung() bool {
	for _, p := range c.pages() {
		if p.send[0].Load()|p.send[1].Load()|p.send[2].Load()|p.send[3].Load()|p.arm.Load() != 0 {
			return true
		}
	}
	return c.searchDue.Load()
}

// Tick implements fabric.Ticking.
func (c *rings) Tick(now time.Time) {
	c.showTime(now)
	if c.unsure.Load() && now.Sub(c.lastSearch) >= searchPeriod {
		c.lastSearch = now
		c.searchDue.Store(true)
	}
}

// Take implements fabric.Doorbells. It leaves the search for hidden doorbells to its next call,
// so that the requests which it has found leave first.
func (c *rings) Take() {
	if c.searchDue.Load() {
		c.findHiddenDoorbells()
	}
	for _, p := range c.pages() {
		taken := 0
		for _, register := range p.send {
			if register.Load() != 0 {
				c.takeSend(p, control(bigEndian(register.Swap(0))))
				taken++
			}
		}
		if p.unsure && taken > 1 {
			c.searchDue.Store(true)
		}
		if p.arm.Load() != 0 {
			c.takeArm(bigEndian(p.arm.Swap(0)))
		}
	}
}

// CatchUp implements uverbs.Rings.
func (c *rings) CatchUp() {
	c.Fabric.Enter()
	c.Take()
	c.findHiddenDoorbells()
	c.Fabric.Leave()
	c.Fabric.ExpectDoorbell()
}

func (c *rings) takeSend(p *uar, doorbell control) {
	var q *queuePair
	if len(p.qps) == 1 {
		q = p.qps[0]
	} else if q = c.qps[doorbell.qpn()]; !p.unsure {
		p.unsure = true
		c.unsure.Store(true)
	}
	switch {
	case q == nil:
	case q.send.confirms(doorbell):
		q.announce(doorbell.index() + doorbell.blocks())
	default:
		if count, ok := q.send.record.load(); ok {
			q.announce(uint16(count))
		}
	}
}

func (c *rings) findHiddenDoorbells() {
	c.searchDue.Store(false)
	c.unsure.Store(false)
	c.records.forget()
	for _, p := range c.pages() {
		if !p.unsure {
			continue
		}
		p.unsure = false
		for _, q := range p.qps {
			// The record of a QP that has just been reset keeps its old count until the provider clears it.
			if q.State() == adapter.Reset || !q.send.mayHaveMore() {
				continue
			}
			if count, ok := c.records.load(q.send.record); ok {
				q.announce(uint16(count))
			}
		}
	}
}

// takeArm acts on a doorbell that arms a CQ. Its top half is a copy of the CQ's record.
func (c *rings) takeArm(doorbell uint64) {
	c.records.forget()
	for _, cq := range c.listening {
		if cq.number == uint32(doorbell) {
			cq.arm(uint32(doorbell >> 32))
		} else if cq.armed != armedAny {
			if request, ok := c.records.load(cq.armRecord); ok {
				cq.arm(request)
			}
		}
	}
}
