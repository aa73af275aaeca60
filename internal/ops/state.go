package ops

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/ops/description"
)

// store writes a description to the state folder, if the fabric has one.
func (f *Fabric) store(d *description.Description) error {
	if f.opts.StateDir == "" {
		return nil
	}
	return d.Store(f.opts.StateDir)
}

// storeChange is store for the description after the present one. If the next start would not
// show the change, as with a packet fault, it does not matter that the folder is full.
func (f *Fabric) storeChange(next *description.Description) error {
	if err := f.store(next); err != nil && !description.SameAfterRestart(f.Description(), next) {
		return err
	}
	return nil
}

// Restore brings a fabric that has just been built to its first description: that of its state
// folder, or else that of its file. It is called once, without the lock.
func (f *Fabric) Restore() error {
	file := f.Description()
	first, err := f.readState(file)
	if err != nil {
		return err
	}
	if f.opts.NoManager {
		stopped := *first
		stopped.Run.Stopped = slices.DeleteFunc(slices.Clone(first.Managers), func(m plan.Manager) bool { return m.At == "" })
		first = &stopped
	}
	f.following.Lock()
	defer f.following.Unlock()
	f.Enter()
	defer f.Leave()
	f.current.Store(revisionOf(first))
	return f.follow(file, first)
}

func (f *Fabric) readState(file *description.Description) (*description.Description, error) {
	if f.opts.StateDir == "" {
		return file, nil
	}
	restored, dropped, err := file.Restore(f.opts.StateDir)
	if len(dropped) > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("the changes kept in %s name what this fabric lacks: %s. That is left out, and the next change removes it from the folder",
			f.opts.StateDir, strings.Join(dropped, ", ")))
	}
	if restored != nil || err != nil {
		return restored, err
	}
	if restored, err = f.readManagerFiles(file); err != nil {
		return nil, err
	}
	return restored, f.store(restored)
}

// readManagerFiles is for a state folder that has the managers' own files, but no description. It
// takes the partitions and drains from the file that was last written in each subnet.
func (f *Fabric) readManagerFiles(file *description.Description) (*description.Description, error) {
	type managerFile struct {
		path    string
		written time.Time
	}
	newest := make([]managerFile, len(f.Policies()))
	entries, _ := os.ReadDir(f.opts.StateDir) // storing the description reports a folder that cannot be used
	for _, entry := range entries {
		at, known := f.Index.ByGUID(cluster.PortOfStateFile(entry.Name()))
		info, err := entry.Info()
		if !known || err != nil || !f.Place.IsHere(f.Find.Node(at.Node)) {
			continue
		}
		if last := &newest[f.FileSubnetOf(at)]; info.ModTime().After(last.written) {
			*last = managerFile{filepath.Join(f.opts.StateDir, entry.Name()), info.ModTime()}
		}
	}
	d := file.Edit()
	for _, m := range newest {
		if m.path == "" {
			continue
		}
		changes, err := readChanges(m.path)
		if err != nil {
			return nil, err
		}
		if !changes.IsEmpty() {
			d.Revision = 1
			adoptChanges(d, changes)
		}
	}
	restored, err := d.Finish()
	if err != nil {
		return nil, fmt.Errorf("the partitions kept in %s do not fit this fabric: %w; move the folder away to start afresh", f.opts.StateDir, err)
	}
	return restored, nil
}

func readChanges(path string) (manager.Changes, error) {
	file, saved, err := state.OpenWriter(path)
	if err != nil {
		return manager.Changes{}, err
	}
	var store state.Store
	store.Apply(saved)
	changes, err := manager.StoredChanges(&store)
	if err = errors.Join(err, file.Close()); err != nil {
		return changes, fmt.Errorf("state file %s: %w", path, err)
	}
	return changes, nil
}

// adoptChanges puts the partitions and drains that a manager has stored in a draft.
func adoptChanges(d *description.Draft, c manager.Changes) {
	for _, p := range c.Partitions {
		if d.Tenant(p.Name) == nil {
			d.AdoptPartition(p)
		}
	}
	for _, key := range c.Removed {
		d.RemovePartition(key)
	}
	for _, guid := range c.Drained {
		if at, known := d.Index.ByGUID(guid); known && d.Nodes[at.Node].Kind == plan.Switch {
			d.Drained = d.Mark(d.Drained, []int{at.Node}, true)
		}
	}
}
