package ops

import (
	"context"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/manager"
)

// ListManagers lists softib's own managers, and those that are programs.
var ListManagers = api.View("managers", "List the subnet managers", api.Gather, func(f *Fabric, ctx context.Context, _ api.None) ([]ManagerInfo, error) {
	return fabric.Locked(f.Fabric, func() ([]ManagerInfo, error) { return f.ownManagers(ctx), nil })
})

// The states that a ManagerInfo can have beside those of SMInfo.
const stoppedState, unknownState = "stopped", "unknown"

// ManagerInfo describes a subnet manager.
type ManagerInfo struct {
	At   string  `json:"at"`
	GUID ib.GUID `json:"guid"`
	LID  ib.LID  `json:"lid"`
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

func (f *Fabric) ownManagers(ctx context.Context) (list []ManagerInfo) {
	for _, m := range f.Managers() {
		p := f.Port(m.At)
		info := ManagerInfo{At: m.Name(), GUID: p.GUID(0), LID: p.LID, State: stoppedState, Drained: []string{}}
		if m.Running() {
			f.describeManager(&info, m.Status())
		}
		if err := m.StateError(); err != nil && info.Problem == "" {
			info.Problem = "its LIDs and groups are not being kept for a restart: " + err.Error()
		}
		list = append(list, info)
	}
	for _, p := range f.Programs(ctx) {
		info := ManagerInfo{At: p.Name, GUID: p.Port.GUID(0), LID: p.Port.LID, Program: true, State: unknownState, Drained: []string{}}
		if p.Info.GUID != 0 {
			info.State, info.Priority = manager.StateName(p.Info.State), p.Info.Priority
		}
		if p.TakesCommands() {
			if v, err := p.Execute(ctx, manager.Command{}); err == nil {
				f.describeManager(&info, v.Status)
			}
		}
		list = append(list, info)
	}
	return list
}

func (f *Fabric) describeManager(info *ManagerInfo, s manager.Status) {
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
		if at, known := f.ByGUID(guid); known {
			name = f.Topology.Nodes[at.Node].Name
		}
		info.Drained = append(info.Drained, name)
	}
}
