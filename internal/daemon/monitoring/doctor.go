package monitoring

import (
	"context"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/internal/doctor"
	"github.com/softib/softib/topology"
)

// Doctor lists what is wrong with the fabric. It takes about a third of a second.
var Doctor = api.View("doctor", "List what is wrong, with evidence and remedies", api.AtMaster, (*Service).diagnose)

// downWords has what doctor says for each lookup.LinkInfo.Cause.
var downWords = map[string]string{
	"no power":  "a node has no power",
	"disabled":  "a port is disabled",
	"part away": "a node is in a part of the fabric that is not running",
	"pulled":    "both ports poll, and neither hears the other",
	"untrained": "both ports poll, and neither hears the other",
}

func (svc *Service) diagnose(ctx context.Context, _ api.None) ([]doctor.Finding, error) {
	s, err := svc.survey(ctx, true)
	if err != nil {
		return nil, err
	}
	p := s.plan
	live := doctor.Live{Ports: s.Ports, Boards: s.Boards, Managed: s.managed(), KeyDrops: map[topology.Endpoint]string{}}
	for i, l := range p.Links {
		seen := doctor.Link{Link: l, Best: l.Rate, Down: downWords[p.States[i].Cause]}
		seen.Rate = p.States[i].Rate
		live.Links = append(live.Links, seen)
	}
	live.Off = map[int]bool{}
	for _, name := range svc.Ops.Description().PoweredOff {
		if i, err := p.Index.Node(name); err == nil && p.Nodes[i].Kind == topology.Switch {
			live.Off[i] = true
		}
	}
	for _, e := range s.KeyDrops {
		if i, err := p.Index.Node(e.Node); err == nil {
			live.KeyDrops[topology.Endpoint{Node: i, Port: e.Port}] = e.Text
		}
	}
	if !slices.Contains(live.Managed, false) {
		check, err := svc.routes.Check(ctx, p, routecheck.RouteCheckRequest{})
		if err != nil {
			return nil, err
		}
		live.Routes = check.Subnets
	}
	return doctor.Examine(p.Fabric, &live), nil
}
