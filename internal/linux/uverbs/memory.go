//go:build linux

package uverbs

import (
	"os"

	"golang.org/x/sys/unix"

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
	owner *supervisor.Process
}

func checkRegion(_ *Context, cmd *Command) error {
	const writing = adapter.LocalWrite | adapter.RemoteWrite | adapter.RemoteAtomic | adapter.MWBind
	req := View[abi.UverbsRegMR](cmd.in[:])
	access := adapter.Access(req.AccessFlags)
	if access&adapter.OnDemand != 0 {
		return Unsupported("on-demand paging")
	}
	if page := uint64(os.Getpagesize()); req.Start%page != req.HCAVA%page {
		return Invalid("the address %#x and the iova %#x are at different places in a page", req.Start, req.HCAVA)
	}
	return checkMapped(cmd.Thread, req.Start, req.Length, access&writing != 0)
}

// checkMapped refuses memory that Linux would not pin for a region.
func checkMapped(thread int, start, length uint64, write bool) error {
	at, end := start, start+length
	switch {
	case end < start:
		return Invalid("%d bytes at %#x run past the end of the address space", length, start)
	case length == 0:
		return nil
	}
	for m, err := range memmap.From(thread, start) {
		if err != nil {
			return err
		}
		if m.Start > at || !m.Readable {
			break
		}
		if write && !m.Writable {
			return Refuse(unix.EFAULT, "the memory at %#x is read-only, and the access flags allow writing", at)
		}
		if at = m.End; at >= end {
			return nil
		}
	}
	return Refuse(unix.EFAULT, "the program has no memory at %#x", at)
}

func (c *Context) regMR(cmd *Command, req *abi.UverbsRegMR, resp *abi.UverbsRegMRResp) error {
	pd, err := c.pds.find(req.PDHandle)
	if err != nil {
		return err
	}
	r := &region{owner: cmd.Process}
	r.Region, err = pd.Register(adapter.Memory{
		Space: cmd.Process.Space(), Addr: req.Start, Len: req.Length, IOVA: req.HCAVA, Access: adapter.Access(req.AccessFlags),
	})
	if err != nil {
		return err
	}
	if c.isStrict() {
		c.pin(r)
	}
	*resp = abi.UverbsRegMRResp{MRHandle: c.regions.add(r), LKey: r.Key(), RKey: r.Key()}
	return nil
}

func (c *Context) deregMR(_ *Command, req *abi.UverbsHandle, _ *none) error {
	_, err := c.regions.destroy(req.Handle, c.deregister)
	return err
}

func (c *Context) deregister(r *region) error {
	err := r.Deregister()
	if err == nil && c.isStrict() {
		c.unpin(r)
	}
	return err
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
