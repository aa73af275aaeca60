//go:build linux

package uverbs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/memmap"
	"github.com/softib/softib/internal/linux/supervisor"
)

func (c *Context) allocPD(cmd *Command, _ *abi.UverbsResponse, resp *abi.UverbsHandle) error {
	pd, err := c.Adapter.AllocPD()
	if err == nil {
		resp.Handle = c.pds.add(pd)
		*DriverResponse[abi.UverbsHandle](cmd) = *resp // its number on the adapter
	}
	return err
}

func (c *Context) deallocPD(_ *Command, req *abi.UverbsHandle, _ *none) error {
	_, err := c.pds.destroy(req.Handle, (*adapter.PD).Dealloc)
	return err
}

// A region is memory of the process that registered it, whoever else shares the context.
type region struct {
	*adapter.Region
	context *Context
	owner   *supervisor.Process
	locked  lockCharge
	// deviceMemory is set if the region is a part of that instead.
	deviceMemory *deviceMemory
}

// writing is the rights for which Linux pins pages as writable.
const writing = adapter.LocalWrite | adapter.RemoteWrite | adapter.RemoteAtomic | adapter.MWBind

func requestedMemory(cmd *Command, req *abi.UverbsRegMR) adapter.Memory {
	return adapter.Memory{Space: cmd.Process.Space(), Addr: req.Start, Len: req.Length, IOVA: req.HCAVA, Access: adapter.Access(req.AccessFlags)}
}

func checkRegion(c *Context, cmd *Command) error {
	return c.checkMemory(cmd, requestedMemory(cmd, View[abi.UverbsRegMR](cmd.in[:])))
}

// checkMemory is called without the lock.
func (c *Context) checkMemory(cmd *Command, m adapter.Memory) error {
	switch page := uint64(os.Getpagesize()); {
	case m.Addr%page != m.IOVA%page:
		return Invalid("the address %#x and the iova %#x are at different places in a page", m.Addr, m.IOVA)
	case m.Access&adapter.OnDemand == 0 && m.Len == 0 && (m.Addr%page == 0 || c.IsStrict()):
		// Linux refuses a region with no pages. It counts one if the address is inside a page, which a program cannot rely on.
		return unpinnable(Invalid("the region has no bytes"))
	case m.Access&adapter.OnDemand == 0:
		return unpinnable(cmd.CheckMemory(m.Addr, m.Len, m.Access&writing != 0))
	case !c.provider.Paging:
		return errNoPaging
	}
	return nil
}

// unpinnable makes a finding of a refusal of memory.
func unpinnable(err error) error {
	if r, is := errors.AsType[*refusal](err); is {
		r.kind = finding.UnpinnableMemory
	}
	return err
}

// checkPinnable refuses memory of a process that Linux would not pin. Thread is one of that process's.
func checkPinnable(p *supervisor.Process, thread int, r dma.Range, write bool) error {
	if r.End() < r.Addr {
		return Invalid("%d bytes at %#x run past the end of the address space", r.Len, r.Addr)
	}
	return badMemory(memmap.Unpinnable(thread, p.Space(), r, write))
}

// badMemory makes an error of what memmap says of a range.
func badMemory(problem string, err error) error {
	if problem != "" {
		return Refuse(unix.EFAULT, "%s", problem)
	}
	return err
}

func (c *Context) regMR(cmd *Command, req *abi.UverbsRegMR, resp *abi.UverbsRegMRResp) error {
	pd, err := c.pds.find(req.PDHandle)
	if err != nil {
		return err
	}
	r, err := c.register(cmd, pd, requestedMemory(cmd, req), nil)
	if err == nil {
		*resp = abi.UverbsRegMRResp{MRHandle: c.regions.add(r), LKey: r.Key(), RKey: r.Key()}
	}
	return err
}

// register makes a region, which has no handle yet, of the program's memory or of dm.
func (c *Context) register(cmd *Command, pd *adapter.PD, m adapter.Memory, dm *deviceMemory) (_ *region, err error) {
	r := &region{context: c, owner: cmd.Process, deviceMemory: dm}
	if r.Region, err = pd.Register(m); err != nil {
		return nil, err
	}
	if c.byKey[r.Key()] = r; dm != nil {
		dm.regions++
	}
	if c.IsStrict() {
		r.OnStale, r.locked = r.reportStale, c.lock(regionCharge(r), r.String())
	}
	return r, nil
}

func (c *Context) deregMR(_ *Command, req *abi.UverbsHandle, _ *none) error {
	_, err := c.regions.destroy(req.Handle, c.deregister)
	return err
}

func (c *Context) deregister(r *region) error {
	if err := r.Deregister(); err != nil {
		return err
	}
	if delete(c.byKey, r.Key()); r.deviceMemory != nil {
		r.deviceMemory.regions--
	}
	if c.IsStrict() {
		c.checkUnused(r)
		c.unlock(r.locked)
	}
	return nil
}

func (c *Context) allocMW(_ *Command, req *abi.UverbsAllocMW, resp *abi.UverbsAllocMWResp) error {
	pd, err := c.pds.find(req.PDHandle)
	if err != nil {
		return err
	}
	w, err := pd.AllocWindow(adapter.WindowType(req.MWType))
	if err == nil {
		*resp = abi.UverbsAllocMWResp{MWHandle: c.windows.add(w), RKey: w.Key()}
	}
	return err
}

func (c *Context) deallocMW(_ *Command, req *abi.UverbsHandle, _ *none) error {
	_, err := c.windows.destroy(req.Handle, func(w *adapter.Window) error { w.Dealloc(); return nil })
	return err
}
