package routecheck

import (
	"context"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/ops"
)

// Each of these routes makes one change, and compares the switches' tables before and after it.
var (
	RehearseDrain   = rehearsal("drain", ops.SetDrain)
	RehearseRouting = rehearsal("routing", ops.SetRouting)
	RehearseReload  = rehearsal("reload", ops.ReloadPolicy)
	RehearseReplace = rehearsal("replace", ops.ReplaceNode)
)

// A Rehearsal is the answer to a change, and what the change did to the routes of each subnet that has switches.
type Rehearsal[Answer any] struct {
	Answer  Answer
	Effects []SubnetEffect
}

// A SubnetEffect is what a change did to one subnet.
type SubnetEffect struct {
	// Master is the place of the subnet's master manager, if it has one.
	Master string `json:"master"`
	routing.Effect
}

func rehearsal[Req, Answer any](name string, change api.Route[Req, Answer]) api.Route[Req, Rehearsal[Answer]] {
	return api.Private("rehearse/"+name, change.Summary+", and report the routes that moved", api.AtLeader,
		func(svc *Service, ctx context.Context, req Req) (r Rehearsal[Answer], err error) {
			before, err := svc.presentTables(ctx)
			if err != nil {
				return r, err
			}
			if r.Answer, err = change.Call(ctx, svc.API, req); err != nil {
				return r, err
			}
			after, err := svc.presentTables(ctx)
			if err != nil {
				return r, err
			}
			managers, err := ops.ListManagers.Call(ctx, svc.API, api.None{})
			for i := range min(len(before), len(after)) {
				if len(before[i].graph.Switches) > 0 {
					r.Effects = append(r.Effects, SubnetEffect{after[i].masterAmong(managers), routing.Compare(before[i].tables(), after[i].tables())})
				}
			}
			return r, err
		})
}

func (svc *Service) presentTables(ctx context.Context) ([]subnetSnapshot, error) {
	p, err := svc.inspect.PresentPlan(ctx)
	if err != nil {
		return nil, err
	}
	return svc.snapshots(ctx, p)
}

func (s *subnetSnapshot) masterAmong(managers []ops.ManagerInfo) string {
	for _, m := range managers {
		here := slices.ContainsFunc(s.graph.Switches, func(sw routing.Switch) bool { return sw.GUID == m.GUID || sw.Name == m.At }) ||
			slices.ContainsFunc(s.graph.Ends, func(e routing.End) bool { return e.GUID == m.GUID })
		if here && m.State == "master" {
			return m.At
		}
	}
	return ""
}
