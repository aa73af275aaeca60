package monitoring

import (
	"context"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/monitor"
	"github.com/softib/softib/topology"
)

// A survey is a copy of what the monitors know.
type survey struct {
	Ports  []monitor.Port
	Boards []monitor.Board
	// Managers has the end ports at which a subnet manager runs.
	Managers []inspect.PortQuery
	// KeyDrops has the causes of recent drops for a P_Key, oldest first.
	KeyDrops []MonitorEvent

	plan *inspect.Plan
}

var surveyPart = api.Internal("survey", api.Here, (*Service).ownSurvey)

// survey joins those of all parts. With fresh, they poll first.
func (svc *Service) survey(ctx context.Context, fresh bool) (*survey, error) {
	shares, err := surveyPart.On(svc.API).Each(ctx, fresh)
	if err != nil {
		return nil, err
	}
	s := shares[0]
	for _, share := range shares[1:] {
		s.Ports, s.Boards = append(s.Ports, share.Ports...), append(s.Boards, share.Boards...)
		s.Managers, s.KeyDrops = append(s.Managers, share.Managers...), append(s.KeyDrops, share.KeyDrops...)
	}
	s.plan, err = svc.inspect.PresentPlan(ctx)
	return s, err
}

func (svc *Service) ownSurvey(ctx context.Context, fresh bool) (*survey, error) {
	return watching(ctx, svc, fresh, func(r *monitor.Results) (*survey, error) {
		s := &survey{Ports: make([]monitor.Port, 0, len(r.Ports))}
		for _, p := range r.Ports {
			s.Ports = append(s.Ports, *p)
			s.Ports[len(s.Ports)-1].History = nil
		}
		for _, b := range r.Boards {
			s.Boards = append(s.Boards, *b)
		}
		svc.Fabric.Enter()
		defer svc.Fabric.Leave()
		for n := range fabric.InTurns(svc.Fabric, svc.Find.PhysicalNodes()) {
			for _, p := range n.Ports {
				if p != nil && p.Capabilities&mad.CapIsSM != 0 && !inspect.IsOff(n) {
					s.Managers = append(s.Managers, inspect.PortQuery{Node: n.Info.Name, Port: p.Number})
				}
			}
		}
		for _, e := range svc.Fabric.Why.Events() {
			if e.Reason == why.PartitionKey {
				s.KeyDrops = append(s.KeyDrops, MonitorEvent{Node: e.Node, Port: e.Port, Text: e.Cause})
			}
		}
		return s, nil
	})
}

// managed says for each subnet of the plan whether it has a manager.
func (s *survey) managed() (list []bool) {
	for _, subnet := range s.plan.Subnets() {
		list = append(list, slices.ContainsFunc(s.Managers, func(at inspect.PortQuery) bool {
			i, err := s.plan.Index.Node(at.Node)
			return err == nil && s.plan.InSubnet(subnet, s.plan.LivePort(topology.Endpoint{Node: i, Port: at.Port}))
		}))
	}
	return list
}
