package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/lookup"
)

// The routes for faults that harm packets.
var (
	AddFault    = api.Action("faults/add", "Drop, corrupt, duplicate or delay packets", api.Here, (*Instance).addFault)
	ListFaults  = api.View("faults", "List the faults that harm packets", api.Here, (*Instance).listFaults)
	ClearFaults = api.Action("faults/clear", "Remove some faults, or all", api.Here, (*Instance).clearFaults)
)

var faultActions = map[string]link.Action{
	"drop": link.Lose, "corrupt": link.Corrupt, "corrupt-inside": link.CorruptInside,
	"duplicate": link.Duplicate, "delay": link.Delay,
}

const (
	maxFaults     = 1024
	maxFaultDelay = time.Hour
)

// A Fault harms some of the packets on the cables of the selected ports.
type Fault struct {
	// Action is "drop", "corrupt", "corrupt-inside", "duplicate" or "delay".
	Action string `json:"action"`
	lookup.Selection
	// Direction is "in", "out" or "both", as the ports see it. The default is both.
	Direction string `json:"direction"`
	Filter    string `json:"filter,omitempty"`
	// Rate is the share of the chosen packets that are harmed. The default is all.
	Rate float64 `json:"rate"`
	// Skip spares so many chosen packets first. Limit ends the harm after so many hits.
	Skip  int           `json:"skip,omitempty"`
	Limit int           `json:"limit,omitempty"`
	Delay time.Duration `json:"delay_ns,omitempty"`
	Seed  uint64        `json:"seed"`
}

// A FaultInfo is a fault that is in place, and the number of packets that it has harmed.
type FaultInfo struct {
	ID int `json:"id"`
	Fault
	Hits int `json:"hits"`
}

// A faultSet is guarded by the fabric's lock.
type faultSet struct {
	placed []*placedFault
	lastID int
}

type placedFault struct {
	info    FaultInfo
	fault   link.Fault
	senders []*link.Port
}

func (p *placedFault) describe() FaultInfo {
	p.info.Hits = p.fault.Hits
	return p.info
}

func (f *Fault) check() error {
	action, known := faultActions[f.Action]
	switch {
	case !known:
		return fmt.Errorf("%q is not a fault: want drop, corrupt, corrupt-inside, duplicate or delay", f.Action)
	case f.Direction != "in" && f.Direction != "out" && f.Direction != "both":
		return fmt.Errorf("%q is not a direction: want in, out or both", f.Direction)
	case f.Rate <= 0 || f.Rate > 1:
		return fmt.Errorf("%g is not a rate: want a share above 0 and at most 1, such as 0.01", f.Rate)
	case f.Skip < 0 || f.Limit < 0:
		return errors.New("a number of packets cannot be negative")
	case action == link.Delay && (f.Delay <= 0 || f.Delay > maxFaultDelay):
		return errors.New("a delay must be above 0 and at most 1 hour")
	}
	return nil
}

var (
	placeFault   = api.Internal("faults/add/own", api.Gather, (*Instance).placeFault)
	gatherFaults = api.Internal("faults/own", api.Gather, (*Instance).ownFaults)
	removeFaults = api.Internal("faults/clear/own", api.Gather, (*Instance).removeFaults)
)

// mergeFaults adds up the hits that each part has counted.
func mergeFaults(all []FaultInfo, err error) ([]FaultInfo, error) {
	slices.SortStableFunc(all, func(a, b FaultInfo) int { return a.ID - b.ID })
	merged := []FaultInfo{}
	for _, f := range all {
		if last := len(merged) - 1; last >= 0 && merged[last].ID == f.ID {
			merged[last].Hits += f.Hits
		} else {
			merged = append(merged, f)
		}
	}
	return merged, err
}

func (in *Instance) addFault(ctx context.Context, req Fault) (FaultInfo, error) {
	req.Direction, req.Rate = cmp.Or(req.Direction, "both"), cmp.Or(req.Rate, 1)
	info, set := FaultInfo{Fault: req}, &in.faults
	placed, err := in.listFaults(ctx, api.None{})
	if err := cmp.Or(req.check(), err); err != nil {
		return info, err
	}
	if len(placed) >= maxFaults {
		return info, fmt.Errorf("there are already %d faults; \"softib fault clear\" removes them", maxFaults)
	}
	peers.ShareLIDs(ctx, in.API)
	in.Fabric.Do(func() {
		if _, _, err = in.aim(req); err != nil {
			return
		}
		if len(placed) > 0 {
			set.lastID = max(set.lastID, placed[len(placed)-1].ID)
		}
		set.lastID++
		info.ID = set.lastID
	})
	if err == nil {
		_, err = placeFault.Call(ctx, in.API, info)
	}
	return info, err
}

func (in *Instance) aim(f Fault) ([]*link.Port, match.Filter, error) {
	senders, errPorts := in.faultSenders(f)
	filter, errFilter := in.Find.Filter(f.Filter)
	return senders, filter, cmp.Or(errPorts, errFilter)
}

func (in *Instance) placeFault(_ context.Context, f FaultInfo) ([]api.None, error) {
	set := &in.faults
	return fabric.Locked(in.Fabric, func() ([]api.None, error) {
		senders, filter, err := in.aim(f.Fault)
		if err != nil {
			return nil, err
		}
		p := &placedFault{info: f, senders: senders, fault: link.Fault{
			Action: faultActions[f.Action], Match: filter, Chance: f.Rate,
			Skip: f.Skip, Limit: f.Limit, Delay: clock.FromDuration(f.Delay), Seed: f.Seed,
		}}
		for _, sender := range senders {
			sender.AddFault(&p.fault)
		}
		set.placed, set.lastID = append(set.placed, p), max(set.lastID, f.ID)
		return nil, nil
	})
}

// faultSenders returns the ports that send the packets which f is aimed at.
func (in *Instance) faultSenders(f Fault) ([]*link.Port, error) {
	ports, err := in.Find.OwnPorts(f.At...)
	senders := map[*link.Port]bool{}
	for _, p := range ports {
		if p.Cable() == nil {
			return nil, fmt.Errorf("%s has no cable", lookup.PortName(&p.Port))
		}
		if f.Direction != "in" {
			senders[&p.Port] = true
		}
		if f.Direction != "out" {
			senders[p.Peer()] = true
		}
	}
	return slices.Collect(maps.Keys(senders)), err
}

func (in *Instance) listFaults(ctx context.Context, _ api.None) ([]FaultInfo, error) {
	return mergeFaults(gatherFaults.Call(ctx, in.API, api.None{}))
}

func (in *Instance) ownFaults(context.Context, api.None) (list []FaultInfo, _ error) {
	in.Fabric.Do(func() {
		for _, p := range in.faults.placed {
			list = append(list, p.describe())
		}
	})
	return list, nil
}

// FaultIDs chooses faults. None means all.
type FaultIDs struct {
	IDs []int `json:"ids"`
}

func (in *Instance) clearFaults(ctx context.Context, req FaultIDs) ([]FaultInfo, error) {
	placed, err := in.listFaults(ctx, api.None{})
	if err != nil {
		return nil, err
	}
	for _, id := range req.IDs {
		if !slices.ContainsFunc(placed, func(f FaultInfo) bool { return f.ID == id }) {
			return nil, fmt.Errorf("there is no fault %d; \"softib fault list\" shows them", id)
		}
	}
	return mergeFaults(removeFaults.Call(ctx, in.API, req))
}

func (in *Instance) removeFaults(_ context.Context, req FaultIDs) ([]FaultInfo, error) {
	set := &in.faults
	return fabric.Locked(in.Fabric, func() (cleared []FaultInfo, _ error) {
		set.placed = slices.DeleteFunc(set.placed, func(p *placedFault) bool {
			if len(req.IDs) > 0 && !slices.Contains(req.IDs, p.info.ID) {
				return false
			}
			for _, sender := range p.senders {
				sender.RemoveFault(&p.fault)
			}
			cleared = append(cleared, p.describe())
			return true
		})
		return cleared, nil
	})
}
