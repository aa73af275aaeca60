package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/topology"
)

// The routes for subnet managers. Each returns them all, once they have settled.
var (
	ListManagers = api.View("managers", "List the subnet managers", api.Gather, func(in *Instance, ctx context.Context, _ api.None) ([]ManagerInfo, error) {
		return fabric.Locked(in.Fabric, func() ([]ManagerInfo, error) { return in.listManagers(ctx), nil })
	})
	StartManager = api.Action("managers/start", "Start a subnet manager", api.Here, steer("managers/start", func(in *Instance, _ context.Context, spec NewManager) error {
		if at, err := in.Fabric.Index.EndPort(spec.At); err == nil && !in.Place.IsHere(in.Find.Node(at.Node)) {
			return fmt.Errorf("%s is in another part, which did not start a manager there", spec.At)
		}
		_, err := in.Cluster.StartManager(topology.Manager(spec))
		return err
	}))
	StopManager = api.Action("managers/stop", "Fail the manager at NODE[:PORT], or with an empty string the master", api.Here, steer("managers/stop", (*Instance).stopManager))
	Sweep       = api.Action("managers/sweep", "Sweep the subnets", api.Here, steer("managers/sweep", func(in *Instance, ctx context.Context, _ api.None) error {
		return in.eachMaster(ctx, func(m *cluster.Master) error { return m.Execute(manager.Command{Sweep: true}) })
	}))
	SetDrain = api.Action("managers/drain", "Move routes off switches, or let them back", api.Here, steer("managers/drain", (*Instance).setDrain))
)

// A NewManager is a manager to start. With no priority it has the default, or the one that it last had.
type NewManager struct {
	At       string `json:"at"`
	Priority *uint8 `json:"priority"`
	Stay     bool   `json:"stay"`
}

// ManagerInfo describes a subnet manager.
type ManagerInfo struct {
	At   string        `json:"at"`
	GUID topology.GUID `json:"guid"`
	LID  wire.LID      `json:"lid"`
	// Program marks one that runs on a host, such as "softib sm run" or OpenSM.
	Program bool `json:"program"`
	// State is master, standby, discovering, inactive or stopped; or unknown, if a program does not answer.
	State    string `json:"state"`
	Priority uint8  `json:"priority"`
	// Replicated says that a standby has all of the master's state.
	Replicated bool `json:"replicated"`

	// The rest describes a master of softib's.
	Switches int      `json:"switches"`
	Ports    int      `json:"ports"`
	Engine   string   `json:"engine"`
	Why      string   `json:"why"`
	Drained  []string `json:"drained"`
	Sweeps   int      `json:"sweeps"`
	// SMPs and Blocks count what the last sweep sent, and the forwarding blocks among those.
	SMPs    int    `json:"smps"`
	Blocks  int    `json:"blocks"`
	Problem string `json:"problem"`
}

// steer makes a route of a change, which runs with the fabric locked, on the first part that takes it.
func steer[Req any](name string, change func(*Instance, context.Context, Req) error) api.Handler[*Instance, Req, []ManagerInfo] {
	one := api.Internal(name+"/own", api.AnyPart, func(in *Instance, ctx context.Context, req Req) (api.None, error) {
		steering := &in.edits.steering
		steering.Lock()
		defer steering.Unlock()
		return fabric.Locked(in.Fabric, func() (api.None, error) {
			err := change(in, ctx, req)
			if err == nil {
				in.Cluster.SettlePrograms(ctx)
			}
			return api.None{}, err
		})
	})
	return func(in *Instance, ctx context.Context, req Req) ([]ManagerInfo, error) {
		if _, err := one.Call(ctx, in.API, req); err != nil {
			return nil, err
		}
		in.Peers.Settle(ctx)
		return ListManagers.Call(ctx, in.API, api.None{})
	}
}

func (in *Instance) listManagers(ctx context.Context) []ManagerInfo {
	list := []ManagerInfo{}
	for _, m := range in.Cluster.Managers() {
		p := in.Fabric.Port(m.At)
		info := ManagerInfo{At: m.Name(), GUID: topology.GUID(p.GUID(0)), LID: p.LID, State: "stopped", Drained: []string{}}
		if m.Running() {
			in.describeManager(&info, m.Status())
		}
		list = append(list, info)
	}
	for _, p := range in.Cluster.Programs(ctx) {
		info := ManagerInfo{At: p.Name, GUID: topology.GUID(p.Port.GUID(0)), LID: p.Port.LID, Program: true, State: "unknown", Drained: []string{}}
		if p.Info.GUID != 0 {
			info.State, info.Priority = manager.StateName(p.Info.State), p.Info.Priority
		}
		if p.TakesCommands() {
			if v, err := p.Execute(ctx, manager.Command{}); err == nil {
				in.describeManager(&info, v.Status)
			}
		}
		list = append(list, info)
	}
	return list
}

func (in *Instance) describeManager(info *ManagerInfo, s manager.Status) {
	info.State, info.Priority, info.Replicated, info.Problem = manager.StateName(s.State), s.Priority, s.Replicated, s.Last.Problem
	if s.State != mad.SMMaster {
		return
	}
	info.Switches, info.Ports, info.Engine, info.Why = s.Switches, s.EndPorts, string(s.Engine), s.Why
	info.Sweeps, info.SMPs, info.Blocks = s.Sweeps, s.Last.SMPs, s.Last.Blocks
	if info.Problem == "" && len(s.Crossed) > 0 {
		info.Problem = "routes between other hosts have no way around " + strings.Join(s.Crossed, ", ") + "; they will break if the switch is taken out"
	}
	for _, guid := range s.Drained {
		name := guid.String()
		if i, err := in.Fabric.Index.Node(name); err == nil {
			name = in.Topology.Nodes[i].Name
		}
		info.Drained = append(info.Drained, name)
	}
}

// needMaster fails unless some part has a manager to steer.
var needMaster = api.Internal("master", api.AnyPart, func(in *Instance, ctx context.Context, _ api.None) (api.None, error) {
	return fabric.Locked(in.Fabric, func() (api.None, error) {
		return api.None{}, in.eachMaster(ctx, func(*cluster.Master) error { return nil })
	})
})

// needOwnMaster is needMaster for what a program takes from its files alone.
var needOwnMaster = api.Internal("managers/need-own", api.AnyPart, func(in *Instance, ctx context.Context, _ api.None) (api.None, error) {
	return fabric.Locked(in.Fabric, func() (_ api.None, err error) {
		if len(in.Cluster.Masters()) == 0 {
			err = in.noMaster(ctx)
		}
		return api.None{}, err
	})
})

// noMaster explains why there is no manager to steer.
func (in *Instance) noMaster(ctx context.Context) error {
	for _, p := range in.Cluster.Programs(ctx) {
		if p.Info.State == mad.SMMaster || p.Info.GUID == 0 {
			return fmt.Errorf(`this command cannot steer the subnet manager at %s, which is a program; `+
				`change that program's files and start it again, or end it and use "softib sm start"`, p.Name)
		}
	}
	return errors.New(`none of softib's subnet managers is the master; see "softib sm status"`)
}

// masters returns at least one. Like all that may ask a program, it gives up the fabric's lock meanwhile.
func (in *Instance) masters(ctx context.Context) ([]*cluster.Master, error) {
	masters, err := in.Cluster.FindMasters(ctx)
	if err == nil && len(masters) == 0 {
		err = in.noMaster(ctx)
	}
	return masters, err
}

func (in *Instance) eachMaster(ctx context.Context, f func(*cluster.Master) error) error {
	masters, err := in.masters(ctx)
	for i := 0; i < len(masters) && err == nil; i++ {
		err = f(masters[i])
	}
	return err
}

// stopManager stops the manager at NODE[:PORT], or with no name the only master.
func (in *Instance) stopManager(ctx context.Context, at string) error {
	if at != "" {
		m, err := in.Cluster.ManagerAt(at)
		if err == nil {
			err = m.Retire(ctx)
		}
		return err
	}
	switch masters := in.Cluster.Masters(); len(masters) {
	case 0:
		return in.noMaster(ctx)
	case 1:
		return masters[0].Retire(ctx)
	default:
		return fmt.Errorf("there are %d masters; name one, such as %s", len(masters), masters[0].Name())
	}
}

// A Drain moves routes off switches, or lets them back.
type Drain struct {
	Switches []string `json:"switches"`
	Undo     bool     `json:"undo"`
}

func (in *Instance) setDrain(ctx context.Context, req Drain) error {
	bySubnet := map[int][]wire.GUID{}
	for _, name := range req.Switches {
		i, err := in.Fabric.Index.Node(name)
		if err != nil {
			return err
		}
		if in.Topology.Nodes[i].Kind != topology.Switch {
			return fmt.Errorf("%s is not a switch", name)
		}
		subnet := in.Cluster.SubnetOf(topology.Endpoint{Node: i})
		bySubnet[subnet] = append(bySubnet[subnet], wire.GUID(in.Topology.Nodes[i].GUID))
	}
	masters, err := in.masters(ctx)
	for subnet := range bySubnet {
		if err == nil && !slices.ContainsFunc(masters, func(m *cluster.Master) bool { return m.Subnet == subnet }) {
			err = in.noMaster(ctx)
		}
	}
	for i := 0; i < len(masters) && err == nil; i++ {
		command := manager.Command{Drain: bySubnet[masters[i].Subnet]}
		if req.Undo {
			command = manager.Command{Undrain: command.Drain}
		}
		err = masters[i].Execute(command)
	}
	return err
}
