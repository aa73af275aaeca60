package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/manager"
)

// The routes that steer subnet managers. Each returns them all, once they have settled.
var (
	StartManager = operation("managers/start", "Start a subnet manager", answerWith[NewManager](ListManagers))
	StopManager  = operation("managers/stop", "Fail the manager at NODE[:PORT], or with an empty string the master", afterElection)
	Sweep        = api.Action("managers/sweep", "Sweep the subnets", api.Here, (*Fabric).sweep)
)

// A NewManager is a manager to start. With no priority it has the default, or the one that it last had.
type NewManager struct {
	At       string `json:"at"`
	Priority *uint8 `json:"priority" range:"0..15"`
	Stay     bool   `json:"stay"`
}

func (op NewManager) edit(d *draft) error {
	at, err := d.Index.EndPort(op.At)
	if err != nil {
		return d.unlessGuest(op.At, err)
	}
	spec, isHere := plan.Manager{At: d.PortName(at), Priority: op.Priority, Stay: op.Stay}, d.isAt(at)
	running := d.runningManagers()
	if slices.ContainsFunc(running, isHere) {
		return fmt.Errorf("a subnet manager already runs at %s", spec.At)
	}
	if i := slices.IndexFunc(d.Run.Stopped, isHere); i >= 0 {
		if op.Priority == nil && !op.Stay {
			spec = d.Run.Stopped[i]
		}
		d.Run.Stopped = slices.Delete(d.Run.Stopped, i, i+1)
	}
	// A list of managers replaces the default ones, so those that run join it.
	d.Managers = slices.DeleteFunc(d.Managers, func(m plan.Manager) bool { return m.At == "" })
	for _, m := range append(running, spec) {
		e, _ := d.Index.AnyEndPort(m.At) // it has a manager, or has just been found
		if i := slices.IndexFunc(d.Managers, d.isAt(e)); i >= 0 {
			d.Managers[i] = m
		} else {
			d.Managers = append(d.Managers, m)
		}
	}
	return nil
}

// isAt returns a test for the manager at a port.
func (d *draft) isAt(port plan.Endpoint) func(plan.Manager) bool {
	return func(m plan.Manager) bool {
		at, err := d.Index.AnyEndPort(m.At)
		return err == nil && at == port
	}
}

// runningManagers lists softib's own managers that the draft has run, in any part, the default ones too.
func (d *draft) runningManagers() (list []plan.Manager) {
	f := d.fabric
	f.Do(func() {
		for _, m := range f.wantedManagers(&d.Description) {
			list = append(list, m.Manager)
		}
		for _, m := range f.Managers() {
			if m.IsDefault() && !m.Stopped() {
				spec := unplacedManager(&d.Description)
				spec.At = m.Name()
				list = append(list, spec)
			}
		}
	})
	return list
}

// A ManagerStop stops the manager at NODE[:PORT] as a crash would. The empty string stands for the only master.
// One that the fabric file places stays in the description, and runs again when the fabric next starts.
type ManagerStop string

func (op ManagerStop) edit(d *draft) (err error) {
	name := string(op)
	if name == "" {
		if name, err = d.fabric.onlyMaster(d.ctx); err != nil {
			return err
		}
	}
	at, err := d.Index.AnyEndPort(name)
	if err != nil {
		return err
	}
	isHere, running := d.isAt(at), d.runningManagers()
	i := slices.IndexFunc(running, isHere)
	if i < 0 && slices.ContainsFunc(d.Run.Stopped, isHere) {
		return nil
	} else if i < 0 {
		return fmt.Errorf("%s has no subnet manager of softib's", name)
	}
	d.Run.Stopped = append(d.Run.Stopped, running[i])
	if !slices.ContainsFunc(d.File().Managers, isHere) {
		d.Managers = slices.DeleteFunc(d.Managers, isHere)
	}
	for _, m := range d.runningManagers() { // default managers must not take the place of the last that was placed
		if !slices.ContainsFunc(running, func(old plan.Manager) bool { return old.At == m.At }) {
			d.Run.Stopped = append(d.Run.Stopped, m)
		}
	}
	return nil
}

var errNoMaster = errors.New(`none of softib's subnet managers is the master; see "softib sm status"`)

// onlyMaster returns the place of the master, if there is one only, and it is not a program.
func (f *Fabric) onlyMaster(ctx context.Context) (string, error) {
	managers, err := ListManagers.Call(ctx, f.API, api.None{})
	masters := slices.DeleteFunc(managers, func(m ManagerInfo) bool { return m.State != "master" && m.State != unknownState })
	own := slices.DeleteFunc(slices.Clone(masters), func(m ManagerInfo) bool { return m.Program })
	switch {
	case err != nil:
		return "", err
	case len(own) == 1:
		return own[0].At, nil
	case len(own) > 1:
		return "", fmt.Errorf("there are %d masters; name one, such as %s", len(own), own[0].At)
	case len(masters) > 0:
		return "", notSteerable(masters[0].At)
	}
	return "", errNoMaster
}

// awaitElection returns when the standbys of each part have noticed that some managers are gone.
var awaitElection = api.Internal("managers/election", api.EachPart, func(f *Fabric, ctx context.Context, _ api.None) (api.None, error) {
	return fabric.Locked(f.Fabric, func() (_ api.None, err error) {
		d := f.Description()
		for _, m := range d.Run.Stopped {
			err = f.AwaitElection(ctx, f.Port(f.endPort(d, m.At)).GUID(0))
		}
		return api.None{}, err
	})
})

func afterElection(ctx context.Context, f *Fabric, _ ManagerStop) ([]ManagerInfo, error) {
	_, _ = awaitElection.Call(ctx, f.API, api.None{}) // a part that fails is no longer waited for
	if err := f.Settle(ctx); err != nil {
		return nil, err
	}
	return ListManagers.Call(ctx, f.API, api.None{})
}

// sweepRoute returns the name of each master that it has asked to sweep.
var sweepRoute = api.Internal("managers/sweep/own", api.Gather, func(f *Fabric, ctx context.Context, _ api.None) ([]string, error) {
	return fabric.Locked(f.Fabric, func() (names []string, _ error) {
		masters, err := f.Command(ctx, manager.Command{Sweep: true})
		for _, m := range masters {
			names = append(names, m.Name)
		}
		f.SettlePrograms(ctx)
		return names, err
	})
})

func (f *Fabric) sweep(ctx context.Context, _ api.None) ([]ManagerInfo, error) {
	masters, err := sweepRoute.Call(ctx, f.API, api.None{})
	if err == nil && len(masters) == 0 {
		_, err = f.steerablePrograms(ctx)
		err = cmp.Or(err, errNoMaster)
	}
	if err := cmp.Or(err, f.Settle(ctx)); err != nil {
		return nil, err
	}
	return ListManagers.Call(ctx, f.API, api.None{})
}
