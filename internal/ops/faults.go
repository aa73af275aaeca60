package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/ops/description"
)

// The routes for faults that harm packets. ClearFaults returns those that it has removed.
var (
	AddFault    = api.Action("faults/add", "Drop, corrupt, duplicate or delay packets", api.AtLeader, (*Fabric).addFault)
	ListFaults  = api.View("faults", "List the faults that harm packets", api.Here, (*Fabric).listFaults)
	ClearFaults = api.Action("faults/clear", "Remove some faults, or all", api.AtLeader, (*Fabric).clearFaults)
)

var faultActions = map[string]link.Action{
	"drop": link.Lose, "corrupt": link.Corrupt, "corrupt-inside": link.CorruptInside, "duplicate": link.Duplicate, "delay": link.Delay,
}

const (
	maxFaults     = 1024
	maxFaultDelay = time.Hour
)

// A Fault harms some of the packets on the cables of the selected ports.
type Fault struct {
	// Action is "drop", "corrupt", "corrupt-inside", "duplicate" or "delay".
	Action string `json:"action"`
	Cables
	// Direction is "in", "out" or "both", as the ports see it. The default is both.
	Direction string `json:"direction"`
	Filter    string `json:"filter,omitempty"`
	// Rate is the share of the chosen packets that are harmed. If it is left out, all are.
	Rate *float64 `json:"rate" range:"0..1"`
	// Skip spares so many chosen packets first. Limit ends the harm after so many hits. Each part of a fabric counts for itself.
	Skip  int           `json:"skip,omitempty" range:"0.."`
	Limit int           `json:"limit,omitempty" range:"0.."`
	Delay time.Duration `json:"delay_ns,omitempty"`
	Seed  uint64        `json:"seed"`
}

func (op Fault) edit(d *draft) error {
	fault := description.Fault{
		ID: d.Run.LastFault + 1, Action: op.Action, At: op.At, Direction: cmp.Or(op.Direction, "both"), Filter: op.Filter,
		Rate: *cmp.Or(op.Rate, new(1.0)), Skip: op.Skip, Limit: op.Limit, Delay: op.Delay, Seed: op.Seed,
	}
	action, known := faultActions[op.Action]
	switch {
	case !known:
		return fmt.Errorf("%q is not a fault: want drop, corrupt, corrupt-inside, duplicate or delay", op.Action)
	case !(fault.Rate > 0 && fault.Rate <= 1):
		return fmt.Errorf("%g is not a rate: want a share above 0 and at most 1, such as 0.01", fault.Rate)
	case action == link.Delay && (op.Delay <= 0 || op.Delay > maxFaultDelay):
		return errors.New("a delay must be above 0 and at most 1 hour")
	case len(d.Run.Faults) >= maxFaults:
		return fmt.Errorf(`there are already %d faults; "softib fault clear" removes them`, maxFaults)
	}
	_, err := d.cabledPorts(op.At)
	if err := cmp.Or(checkDirection(fault.Direction), err, d.checkFilter(op.Filter)); err != nil {
		return err
	}
	d.Run.Faults, d.Run.LastFault = append(d.Run.Faults, fault), fault.ID
	return nil
}

func checkDirection(direction string) error {
	if direction != "in" && direction != "out" && direction != "both" {
		return fmt.Errorf("%q is not a direction: want in, out or both", direction)
	}
	return nil
}

// checkFilter also makes sure that every part will know the LIDs that the filter names.
func (d *draft) checkFilter(filter string) (err error) {
	f := d.fabric
	if f.Do(func() { _, err = f.Find.Filter(filter) }); f.Parts != nil && filter != "" {
		f.Parts.ShareLIDs(d.ctx)
	}
	return err
}

// FaultIDs removes some faults. With none, it removes all.
type FaultIDs struct {
	IDs []int `json:"ids"`
}

func (op FaultIDs) chooses(id int) bool { return len(op.IDs) == 0 || slices.Contains(op.IDs, id) }

func (op FaultIDs) edit(d *draft) error {
	for _, id := range op.IDs {
		if !slices.ContainsFunc(d.Run.Faults, func(f description.Fault) bool { return f.ID == id }) {
			return fmt.Errorf(`there is no fault %d; "softib fault list" shows them`, id)
		}
	}
	d.Run.Faults = slices.DeleteFunc(d.Run.Faults, func(f description.Fault) bool { return op.chooses(f.ID) })
	return nil
}

// A FaultInfo is a fault that is in place, and the number of packets that it has harmed.
type FaultInfo struct {
	ID int `json:"id"`
	Fault
	Hits int `json:"hits"`
}

func describeFault(f description.Fault) FaultInfo {
	return FaultInfo{ID: f.ID, Fault: Fault{f.Action, Cables{f.At}, f.Direction, f.Filter, &f.Rate, f.Skip, f.Limit, f.Delay, f.Seed}}
}

func (f *Fabric) addFault(ctx context.Context, op Fault) (FaultInfo, error) {
	d, err := f.Make(ctx, op)
	if err != nil {
		return FaultInfo{}, err
	}
	return describeFault(d.Run.Faults[len(d.Run.Faults)-1]), nil
}

func (f *Fabric) clearFaults(ctx context.Context, op FaultIDs) ([]FaultInfo, error) {
	placed, err := f.listFaults(ctx, api.None{})
	if err == nil {
		_, err = f.Make(ctx, op)
	}
	return slices.DeleteFunc(placed, func(info FaultInfo) bool { return !op.chooses(info.ID) }), err
}

// hitsRoute returns, for each part, the packets that it has harmed by each fault.
var hitsRoute = api.Internal("faults/hits", api.Gather, func(f *Fabric, _ context.Context, _ api.None) ([]map[int]int, error) {
	return fabric.Locked(f.Fabric, func() ([]map[int]int, error) {
		hits := map[int]int{}
		for _, p := range f.instruments.faults {
			hits[p.described.ID] = p.Hits
		}
		return []map[int]int{hits}, nil
	})
})

func (f *Fabric) listFaults(ctx context.Context, _ api.None) ([]FaultInfo, error) {
	parts, err := hitsRoute.Call(ctx, f.API, api.None{})
	list := []FaultInfo{}
	for _, fault := range f.Description().Run.Faults {
		info := describeFault(fault)
		for _, hits := range parts {
			info.Hits += hits[fault.ID]
		}
		list = append(list, info)
	}
	return list, err
}
