//go:build linux

package ucma

import (
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/nldev"
)

// The values of Linux's enum rdma_cm_state.
const (
	stateAddrResolved  = 2
	stateRouteResolved = 4
	stateConnect       = 5
	stateDisconnect    = 6
	stateAddrBound     = 7
	stateListen        = 8
)

// listResources adds the IDs that are tied to an adapter. A listener on a wildcard is on every adapter.
func (d *device) listResources(a *adapter.Adapter, all *nldev.Resources) {
	for _, e := range d.ids.slots {
		if e == nil {
			continue
		}
		c := nldev.Connection{ID: e, Pid: e.file.process.Pid(), Space: uint32(e.id.Space), State: stateOf(e.id)}
		if p := e.id.Route.Port; p != nil && p.Node == &a.Base {
			c.Port = p.Number
		} else if p != nil || !e.id.IsListening() {
			continue
		}
		if conn := e.id.Conn; conn != nil {
			if qp := a.QP(conn.Local.QPN); qp != nil {
				c.QP, c.QPType = uint32(qp.Number()), uint8(qp.Type())
			}
		}
		putAddr(c.Src[:], e.id.Src)
		putAddr(c.Dst[:], e.id.Dst)
		all.AddConnection(c)
	}
}

func stateOf(id *cma.ID) uint8 {
	switch {
	case id.IsListening():
		return stateListen
	case id.IsBound():
		return stateAddrBound
	case id.Conn != nil && id.Conn.IsEnding():
		return stateDisconnect
	case id.Conn != nil:
		return stateConnect
	case id.HasRoute():
		return stateRouteResolved
	}
	return stateAddrResolved
}
