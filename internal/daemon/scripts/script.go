package scripts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/topology"
)

// Run carries out the faults of a scenario by the wall clock, and returns after the last.
// If the caller leaves, the rest are not carried out.
var Run = api.Action("faults/script", "Carry out a scenario's timed faults, and return after the last", api.AtLeader, (*Service).runScript)

// A Service runs scripts on a fabric.
type Service struct{ *service.Env }

// New returns the service of a fabric.
func New(env *service.Env) *Service { return &Service{env} }

// A ScriptStep is one fault of a script.
type ScriptStep struct {
	// At is when it was due, and Done when it happened, from the start of the script.
	At   time.Duration `json:"at_ns"`
	Done time.Duration `json:"done_ns"`
	// Action is "down", "up" or "degrade".
	Action       string        `json:"action"`
	Target       string        `json:"target"`
	Rate         topology.Rate `json:"rate,omitzero"`
	BitErrorRate float64       `json:"bit_error_rate,omitempty"`

	changes []ops.Operation
}

// readScript returns the steps in order, if all of them can be carried out.
func (svc *Service) readScript(ctx context.Context, req ops.Document) ([]ScriptStep, error) {
	name := cmp.Or(req.Name, "script")
	s, err := scenario.Parse(name, []byte(req.YAML))
	if err == nil {
		err = s.CheckFaults()
	}
	if err != nil {
		return nil, err
	} else if len(s.Faults) == 0 {
		return nil, fmt.Errorf(`%s has no faults; list some, such as "faults: [{at: 2s, down: leaf1:3}]"`, name)
	}
	var steps []ScriptStep
	for i, f := range s.Faults {
		if err := svc.Ops.Check(ctx, f.Operations()...); err != nil {
			return nil, s.Blame(err, "faults", i)
		}
		step := ScriptStep{At: f.At, Action: "degrade", Target: f.Target(), Rate: f.Rate, BitErrorRate: f.BitErrorRate, changes: f.Operations()}
		if f.Down != "" {
			step.Action = "down"
		} else if f.Up != "" {
			step.Action = "up"
		}
		steps = append(steps, step)
	}
	slices.SortStableFunc(steps, func(a, b ScriptStep) int { return cmp.Compare(a.At, b.At) })
	return steps, nil
}

func (svc *Service) runScript(ctx context.Context, req ops.Document) ([]ScriptStep, error) {
	steps, err := svc.readScript(ctx, req)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	for rest := steps; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].At == rest[0].At {
			n++
		}
		select {
		case <-time.After(time.Until(start.Add(rest[0].At))):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		var changes []ops.Operation
		for i := range n {
			rest[i].Done, changes = time.Since(start), append(changes, rest[i].changes...)
		}
		if _, err := svc.Ops.Make(ctx, changes...); err != nil {
			return nil, err
		}
		rest = rest[n:]
	}
	return steps, svc.Ops.Settle(ctx)
}
