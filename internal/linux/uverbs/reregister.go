//go:build linux

package uverbs

import (
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
)

// A region keeps its key if only its domain or its rights change. Otherwise a new region takes
// its handle. Either way, a refusal leaves the old region as it was.

// A reregistration is what ibv_rereg_mr is to make of a region.
type reregistration struct {
	old    *region
	pd     *adapter.PD
	memory adapter.Memory
	// inPlace is set if the region keeps its pages and its key.
	inPlace bool
}

func (c *Context) planReregistration(cmd *Command, req *abi.UverbsReregMR) (p reregistration, err error) {
	const changes = abi.IB_REREG_MR_CHANGE_TRANSLATION | abi.IB_REREG_MR_CHANGE_PD | abi.IB_REREG_MR_CHANGE_ACCESS
	switch p.old, err = c.regions.find(req.MRHandle); {
	case err != nil:
		return p, err
	case req.Flags == 0 || req.Flags&^changes != 0:
		return p, Invalid("the flags %#x do not name the translation, the PD or the access", req.Flags)
	case p.old.deviceMemory != nil:
		return p, Invalid("region %#x is of device memory", p.old.Key())
	case p.old.Windows() > 0:
		return p, Refuse(unix.EBUSY, "region %#x has %d windows bound to it", p.old.Key(), p.old.Windows())
	}
	was := p.old.Memory()
	p.pd, p.memory = p.old.PD(), was
	if req.Flags&abi.IB_REREG_MR_CHANGE_ACCESS != 0 {
		p.memory.Access = adapter.Access(req.AccessFlags)
	}
	moves := req.Flags&abi.IB_REREG_MR_CHANGE_TRANSLATION != 0
	if moves {
		p.memory.Addr, p.memory.Len, p.memory.IOVA = req.Start, req.Length, req.HCAVA
	}
	if p.inPlace = !moves && (p.memory.Access^was.Access)&(adapter.OnDemand|adapter.ZeroBased) == 0; !p.inPlace {
		p.memory.Space = cmd.Process.Space()
	}
	if !moves && was.Access&adapter.ZeroBased != 0 {
		p.memory.IOVA = was.Addr // its own is 0, which is at another place in a page
	}
	if req.Flags&abi.IB_REREG_MR_CHANGE_PD != 0 {
		p.pd, err = c.pds.find(req.PDHandle)
	}
	return p, err
}

// checkReregistration looks at the program's mappings, if the region would have new pages or could newly write to its own.
func checkReregistration(c *Context, cmd *Command) error {
	c.Fabric.Enter()
	p, err := c.planReregistration(cmd, View[abi.UverbsReregMR](cmd.in[:]))
	samePins := err == nil && p.inPlace && (p.old.Memory().Access&writing != 0 || p.memory.Access&writing == 0)
	c.Fabric.Leave()
	if err != nil || samePins {
		return err
	}
	return c.checkMemory(cmd, p.memory)
}

func (c *Context) reregMR(cmd *Command, req *abi.UverbsReregMR, resp *abi.UverbsReregMRResp) error {
	p, err := c.planReregistration(cmd, req)
	if err != nil {
		return err
	}
	r := p.old
	if p.inPlace {
		err = r.Modify(p.pd, p.memory.Access)
	} else {
		r, err = c.register(cmd, p.pd, p.memory, nil)
	}
	if err != nil {
		return err
	}
	if r != p.old {
		_ = c.deregister(p.old) // it has no windows
		c.regions.replace(req.MRHandle, r)
	}
	*resp = abi.UverbsReregMRResp{LKey: r.Key(), RKey: r.Key()}
	return nil
}
