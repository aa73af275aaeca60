package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/counters"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/topology"
)

// GetPort looks inside a port.
var GetPort = api.View("port", "Describe a port, with its lanes, keys and tables", api.AtOwner, (*Service).getPort)

// A PortQuery names one port.
type PortQuery struct {
	Node string `json:"node"`
	Port int    `json:"port" range:"0..254"`
}

// OwnerNode implements api.Owned.
func (q PortQuery) OwnerNode() string { return q.Node }

// A PortDetail is a port's state and tables.
type PortDetail struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Links has its cable, if it has one.
	Links []lookup.LinkInfo `json:"links"`
	GUID  topology.GUID     `json:"guid"`
	LID   wire.LID          `json:"lid"`
	SMLID wire.LID          `json:"sm_lid"`
	MTU   int               `json:"mtu"`
	PKeys []int             `json:"pkeys"`
	// Enforces is set if a switch's port checks P_Keys.
	Enforces bool `json:"enforces"`
	// SLToVL is for packets that the node itself sends.
	SLToVL []int      `json:"sl_to_vl"`
	Lanes  []LaneInfo `json:"lanes"`
	// Routes are the LIDs that a switch sends out of the port, and Groups the multicast ones.
	Routes   []wire.LID        `json:"routes"`
	Groups   []wire.LID        `json:"groups"`
	Counters map[string]uint64 `json:"counters"`
}

// A LaneInfo is a virtual lane's weights in the two arbitration tables, and the 64-byte blocks in its queue.
type LaneInfo struct {
	VL      int `json:"vl"`
	High    int `json:"high"`
	Low     int `json:"low"`
	Backlog int `json:"backlog"`
}

func (svc *Service) getPort(_ context.Context, q PortQuery) (PortDetail, error) {
	return fabric.Locked(svc.Fabric, func() (PortDetail, error) {
		p, err := svc.Find.Port(fmt.Sprintf("%s:%d", q.Node, q.Port))
		if err != nil {
			return PortDetail{}, err
		}
		end := p.EndPort()
		d := PortDetail{
			Name: lookup.PortName(&p.Port), State: p.State.String(), GUID: end.GUID(0), LID: end.LID, SMLID: end.SMLID,
			MTU: p.NeighborMTU.Bytes(), Enforces: p.EnforceInbound || p.EnforceOutbound, Lanes: describeLanes(&p.Port),
			Counters: counters.Describe([]*node.Port{p})[0].Counters,
		}
		if p.Cable() != nil {
			d.Links = append(d.Links, svc.Find.DescribeLink(&p.Port))
		}
		for i := range node.PKeyCapacity {
			if key := p.PKey(i); key != 0 {
				d.PKeys = append(d.PKeys, int(key))
			}
		}
		for sl := range wire.SL(16) {
			d.SLToVL = append(d.SLToVL, int(p.Lane(0, sl)))
		}
		if sw, ok := p.Node.Self.(*switches.Switch); ok {
			d.Routes, d.Groups = routesOut(sw, p.Number)
		}
		return d, nil
	})
}

func describeLanes(p *link.Port) []LaneInfo {
	lanes, tables := make([]LaneInfo, p.OperationalVLs), p.Arbitration()
	for vl := range lanes {
		lanes[vl] = LaneInfo{VL: vl, Backlog: p.Backlog(wire.VL(vl))}
		for i := range link.ArbitrationEntries {
			if w := tables.High[i]; int(w.VL) == vl {
				lanes[vl].High += int(w.Blocks)
			}
			if w := tables.Low[i]; int(w.VL) == vl {
				lanes[vl].Low += int(w.Blocks)
			}
		}
	}
	return lanes
}

func routesOut(sw *switches.Switch, port int) (unicast, multicast []wire.LID) {
	for lid := wire.LID(1); lid <= min(sw.LinearTop, wire.MaxUnicastLID); lid++ {
		if int(sw.Route(lid)) == port {
			unicast = append(unicast, lid)
		}
	}
	for mlid, ports := range sw.Groups() {
		if ports[port/16]&(1<<(port%16)) != 0 {
			multicast = append(multicast, mlid)
		}
	}
	slices.Sort(multicast)
	return unicast, multicast
}
