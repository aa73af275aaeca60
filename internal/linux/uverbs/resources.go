//go:build linux

package uverbs

import (
	"slices"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/nldev"
	"github.com/softib/softib/internal/linux/supervisor"
)

// remember has c listed by ListResources until it is closed. It is called without the lock.
func (d *Driver) remember(c *Context, opener *supervisor.Process) *Context {
	d.Fabric.Enter()
	defer d.Fabric.Leave()
	c.opener, d.open = opener, append(d.open, c)
	return c
}

func (d *Driver) forget(c *Context) {
	d.open = slices.DeleteFunc(d.open, func(o *Context) bool { return o == c })
}

// ListResources adds what programs have made on an adapter. It is called with the lock.
func (d *Driver) ListResources(a *adapter.Adapter, all *nldev.Resources) {
	for _, c := range d.open {
		if c.Adapter != a || c.unsubscribe == nil { // then the program has not asked for a context, or has ended it
			continue
		}
		owner := nldev.Owner{Pid: c.opener.Pid(), Context: c}
		all.AddContext(owner)
		for pd := range c.pds.all() {
			all.AddPD(owner, pd)
		}
		for cq := range c.cqs.all() {
			all.AddCQ(owner, cq.CQ, cq.Ring.Capacity())
		}
		for r := range c.regions.all() {
			all.AddRegion(owner, r.Region)
		}
		for s := range c.srqs.all() {
			all.AddSRQ(owner, s.SRQ)
		}
	}
}
