package ops

import (
	"context"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/policy"
)

// A master may be a program on a host. "softib sm run" follows the description, on top of a policy
// from its own files. Any other, such as OpenSM, cannot be given a change.

// A program is a master that runs on a host.
type program struct {
	Name string
	// Foreign is set if it takes no commands. Otherwise it has these partitions and stored changes.
	Foreign    bool
	Partitions policy.Partitions
	Changes    manager.Changes
	// Unchanged says that the description still has the fabric file's policy for its subnet.
	Unchanged bool
}

var programsRoute = api.Internal("managers/programs", api.Gather, func(f *Fabric, ctx context.Context, _ api.None) ([]program, error) {
	return fabric.Locked(f.Fabric, func() (list []program, _ error) {
		for _, p := range f.Programs(ctx) {
			if p.Info.State != mad.SMMaster {
				continue
			} else if p.IsForeign() {
				list = append(list, program{Name: p.Name, Foreign: true})
			} else if view, err := p.Execute(ctx, manager.Command{Describe: true}); err == nil { // else it catches up later
				list = append(list, program{p.Name, false, view.Partitions, view.Changes, f.Changes()[p.Subnet].IsEmpty()})
			}
		}
		return list, nil
	})
})

// steerablePrograms returns the masters that are programs. It fails if one of them takes no commands.
func (f *Fabric) steerablePrograms(ctx context.Context) ([]program, error) {
	programs, _ := programsRoute.Call(ctx, f.API, api.None{}) // a part that fails has no master any more
	if i := slices.IndexFunc(programs, func(p program) bool { return p.Foreign }); i >= 0 {
		return nil, notSteerable(programs[i].Name)
	}
	return programs, nil
}

func notSteerable(at string) error {
	return fmt.Errorf(`this command cannot steer the subnet manager at %s, which is a program; `+
		`change that program's files and start it again, or end it and use "softib sm start"`, at)
}

// checkMasters is called by each operation that changes what managers do. It refuses a change that
// a master would ignore. What a program has kept from an earlier run becomes part of the draft.
func (d *draft) checkMasters() (err error) {
	d.programs, err = d.fabric.steerablePrograms(d.ctx)
	for _, p := range d.programs {
		if p.Unchanged && !p.Changes.IsEmpty() {
			adoptChanges(d.Draft, p.Changes)
			for _, changed := range p.Changes.Partitions {
				d.markAdopted(changed.PKey)
			}
			for _, key := range p.Changes.Removed {
				d.markAdopted(key)
			}
		}
	}
	return err
}

func (d *draft) markAdopted(key ib.PKey) {
	if !slices.Contains(d.Run.Adopted, key) {
		d.Run.Adopted = append(d.Run.Adopted, key)
	}
}

// programPartitions returns the partitions that programs have from their own files.
func (d *draft) programPartitions() (own policy.Partitions) {
	for _, p := range d.programs {
		for _, partition := range p.Partitions {
			if p.Changes.Partitions.Find(partition.PKey) == nil && !slices.Contains(d.Run.Adopted, partition.PKey) {
				own = append(own, partition)
			}
		}
	}
	return own
}

// adoptFromProgram takes a program's own partition into the draft, if one has this key, so that it can be edited.
func (d *draft) adoptFromProgram(key ib.PKey) {
	if p := d.programPartitions().Find(key); p != nil {
		d.AdoptPartition(*p)
		d.markAdopted(key)
	}
}
