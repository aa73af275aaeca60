//go:build linux

package uverbs

import (
	"slices"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
)

func (c *Context) createAH(cmd *Command, req *abi.UverbsCreateAH, resp *abi.UverbsHandle) error {
	pd, err := c.pds.find(req.PDHandle)
	if err != nil {
		return err
	}
	a := &req.Attr
	ah, err := pd.CreateAH(int(a.PortNum), decodeAddress(&abi.UverbsQPDest{
		DLID: a.DLID, SL: a.SL, SrcPathBits: a.SrcPathBits, StaticRate: a.StaticRate, IsGlobal: a.IsGlobal,
		DGID: a.GRH.DGID, FlowLabel: a.GRH.FlowLabel, SGIDIndex: a.GRH.SGIDIndex,
		HopLimit: a.GRH.HopLimit, TrafficClass: a.GRH.TrafficClass,
	}))
	if err != nil {
		return err
	}
	resp.Handle = c.ahs.add(ah)
	*DriverResponse[abi.UverbsHandle](cmd) = *resp // the number by which requests name it
	return nil
}

// AH returns the address handle that has a number, or nil.
func (c *Context) AH(number uint32) *adapter.AH { return c.ahs.at(number) }

func (c *Context) destroyAH(_ *Command, req *abi.UverbsHandle, _ *none) error {
	_, err := c.ahs.destroy(req.Handle, func(ah *adapter.AH) error { ah.Destroy(); return nil })
	return err
}

// decodeAddress leaves out the global route of a local address, where programs leave rubbish.
func decodeAddress(d *abi.UverbsQPDest) node.Address {
	a := node.Address{DLID: wire.LID(d.DLID), SL: wire.SL(d.SL), PathBits: d.SrcPathBits, StaticRate: d.StaticRate}
	if d.IsGlobal != 0 {
		a.Global, a.DGID, a.SGIDIndex = true, d.DGID, d.SGIDIndex
		a.HopLimit, a.TrafficClass, a.FlowLabel = d.HopLimit, d.TrafficClass, d.FlowLabel
	}
	return a
}

func encodePath(p *adapter.Path) abi.UverbsQPDest {
	return abi.UverbsQPDest{
		PortNum: uint8(p.Port), DLID: uint16(p.DLID), SL: uint8(p.SL), SrcPathBits: p.PathBits, StaticRate: p.StaticRate,
		IsGlobal: flag(p.Global), DGID: p.DGID, SGIDIndex: p.SGIDIndex,
		HopLimit: p.HopLimit, TrafficClass: p.TrafficClass, FlowLabel: p.FlowLabel,
	}
}

func flag(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

func (c *Context) attachMcast(cmd *Command, req *abi.UverbsMcast, _ *none) error {
	q, err := c.findQP(cmd, req.QPHandle)
	if err != nil {
		return err
	}
	if err := q.Attach(req.GID, wire.LID(req.MLID)); err != nil {
		return err
	}
	if q.groups == nil {
		q.groups = map[wire.GID][]uint16{}
	}
	if lids := q.groups[req.GID]; !slices.Contains(lids, req.MLID) {
		q.groups[req.GID] = append(lids, req.MLID)
	}
	return nil
}

func (c *Context) detachMcast(cmd *Command, req *abi.UverbsMcast, _ *none) error {
	q, err := c.findQP(cmd, req.QPHandle)
	if err != nil {
		return err
	}
	lids := q.groups[req.GID]
	i := slices.Index(lids, req.MLID)
	if i < 0 {
		return Invalid("the QP is not attached to group %v with LID %#x", wire.GID(req.GID), req.MLID)
	}
	if q.groups[req.GID] = slices.Delete(lids, i, i+1); len(lids) > 1 {
		return nil
	}
	delete(q.groups, req.GID)
	return q.Detach(req.GID)
}
