package routecheck

import (
	"context"
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/topology"
)

// CheckRoutes judges the tables that are in the switches, whoever wrote them.
var CheckRoutes = api.View("sm/check", "Check the switches' tables for reach, credit loops and load", api.AtMaster, func(svc *Service, ctx context.Context, req RouteCheckRequest) (RouteCheck, error) {
	p, err := svc.inspect.PresentPlan(ctx)
	if err != nil {
		return RouteCheck{}, err
	}
	return svc.Check(ctx, p, req)
})

// A RouteCheckRequest can ask for the tables too, and for what each single failure would do.
type RouteCheckRequest struct { //nolint:revive // the OpenAPI document has this name, without the package
	Dump     bool `json:"dump"`
	Failures bool `json:"failures,omitempty"`
}

// A RouteCheck has a report for each subnet.
type RouteCheck struct {
	Subnets []*routing.Report `json:"subnets"`
	// Dump holds the tables in the format of opensm-lfts.dump.
	Dump []byte `json:"dump,omitempty"`
}

// switchTables are a copy of one switch's forwarding tables.
type switchTables struct {
	Name   string
	Row    []uint8
	Groups map[wire.LID]switches.PortSet
}

var gatherTables = api.Internal("tables", api.Gather, (*Service).ownTables)

// ownTables leaves out a switch with no link: no route could reach it.
func (svc *Service) ownTables(context.Context, api.None) ([]switchTables, error) {
	return fabric.Locked(svc.Fabric, func() (list []switchTables, _ error) {
		for _, n := range svc.Fabric.Nodes {
			sw, ok := n.(*switches.Switch)
			if !ok || !svc.Place.IsHere(&sw.Base) || !slices.ContainsFunc(sw.Ports[1:], func(p *node.Port) bool { return p.State != link.Down }) {
				continue
			}
			t := switchTables{sw.Info.Name, make([]uint8, int(sw.LinearTop)+1), map[wire.LID]switches.PortSet{}}
			sw.Routes(0, t.Row)
			for mlid, members := range sw.Groups() {
				t.Groups[mlid] = members
			}
			list = append(list, t)
		}
		return list, nil
	})
}

// snapshots copies the tables of each subnet of the fabric whose plan is p.
func (svc *Service) snapshots(ctx context.Context, p *inspect.Plan) (list []subnetSnapshot, _ error) {
	peers.ShareLIDs(ctx, svc.API)
	all, err := gatherTables.Call(ctx, svc.API, api.None{})
	if err != nil {
		return nil, err
	}
	byName := make(map[string]switchTables, len(all))
	for _, t := range all {
		byName[t.Name] = t
	}
	for _, subnet := range p.Subnets() {
		svc.Fabric.Do(func() {
			s := snapshot(p, subnet, byName)
			for _, m := range svc.Cluster.Masters() {
				if at := svc.Fabric.Port(m.At); p.InSubnet(subnet, at) {
					s.planned = m.Routes()
				}
			}
			list = append(list, s)
		})
	}
	return list, nil
}

// Check judges the tables of the fabric whose plan is p.
func (svc *Service) Check(ctx context.Context, p *inspect.Plan, req RouteCheckRequest) (RouteCheck, error) {
	result := RouteCheck{Subnets: []*routing.Report{}}
	subnets, err := svc.snapshots(ctx, p)
	if err != nil {
		return result, err
	}
	for _, s := range subnets {
		tables := s.tables()
		tables.Why = "read from the switches"
		if s.planned != nil && tables.SameRoutes(s.planned) {
			tables.Why, tables.Warnings = s.planned.Why, s.planned.Warnings
		}
		report := routing.Check(tables, s.trees...)
		// What has no loop on one lane has none on several.
		if report.CreditLoop != "" || s.planned != nil && s.planned.Lanes > 1 {
			if err := svc.checkLanes(ctx, &s, tables, report); err != nil {
				return result, err
			}
		}
		if req.Failures {
			report.Failures = routing.RankFailures(tables, s.options())
		}
		if result.Subnets = append(result.Subnets, report); req.Dump {
			result.Dump = tables.AppendDump(result.Dump)
		}
	}
	return result, nil
}

// A subnetSnapshot is a copy of a subnet's links and tables. A port whose link is down is left out.
type subnetSnapshot struct {
	graph routing.Graph
	rows  [][]uint8
	trees [][]routing.Port
	// planned is what the built-in master last computed, if there is one.
	planned *routing.Tables
}

func (s *subnetSnapshot) tables() *routing.Tables { return routing.NewTables(&s.graph, s.rows) }

// options are those by which the subnet's manager would route, as far as they are known.
func (s *subnetSnapshot) options() (o routing.Options) {
	if s.planned != nil && s.planned.Engine != routing.File {
		o.Engine, o.Lanes = s.planned.Engine, s.planned.Lanes
	}
	return o
}

func snapshot(p *inspect.Plan, subnet topology.Subnet, tables map[string]switchTables) (s subnetSnapshot) {
	index, groups := make(map[int]int), make(map[wire.LID][]routing.Port)
	for _, i := range subnet.Switches {
		n := p.Live[i]
		t, live := tables[n.Info.Name]
		if !live {
			continue
		}
		index[i] = len(s.rows)
		for mlid, members := range t.Groups {
			groups[mlid] = appendMembers(groups[mlid], len(s.rows), members)
		}
		s.rows = append(s.rows, t.Row)
		s.graph.Switches = append(s.graph.Switches, routing.Switch{GUID: n.GUID, Name: t.Name, LID: n.Ports[0].LID, LMC: n.Ports[0].LMC})
	}
	for k, l := range p.Links {
		i, aSwitch := index[l.A.Node]
		j, bSwitch := index[l.B.Node]
		switch state, at, to := p.States[k], (routing.Port{Switch: i, Number: uint8(l.A.Port)}), (routing.Port{Switch: j, Number: uint8(l.B.Port)}); {
		case state.State == link.Down.String():
		case aSwitch && bSwitch && state.State == link.Active.String():
			s.graph.Cables = append(s.graph.Cables, routing.Cable{A: at, B: to, Gbps: state.Rate.Gbps()})
		case aSwitch && !p.Live[l.B.Node].IsSwitch():
			s.addEnd(p.LivePort(l.B), p.PortName(l.B), at, state.Rate.Gbps())
		case bSwitch && !p.Live[l.A.Node].IsSwitch():
			s.addEnd(p.LivePort(l.A), p.PortName(l.A), to, state.Rate.Gbps())
		}
	}
	for _, tree := range groups {
		s.trees = append(s.trees, tree)
	}
	return s
}

func (s *subnetSnapshot) addEnd(p *node.Port, name string, at routing.Port, gbps float64) {
	s.graph.Ends = append(s.graph.Ends, routing.End{
		GUID: p.GUID(0), Name: name, LID: p.LID, LMC: p.LMC, At: at, Gbps: gbps, Service: routing.IsService(p.Node.Description),
	})
}

func appendMembers(ports []routing.Port, sw int, members switches.PortSet) []routing.Port {
	for position, mask := range members {
		for ; mask != 0; mask &= mask - 1 {
			ports = append(ports, routing.Port{Switch: sw, Number: uint8(16*position + bits.TrailingZeros16(mask))})
		}
	}
	return ports
}
