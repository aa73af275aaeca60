package ops

import (
	"context"
	"errors"
	"reflect"

	"github.com/softib/softib/internal/ops/description"
)

// adopt makes a description this part's own, unless the one that it has is newer.
func (f *Fabric) adopt(ctx context.Context, r *revision) (err error) {
	f.following.Lock()
	defer f.following.Unlock()
	before := f.current.Load()
	if !r.isNewerThan(before) {
		return nil
	}
	f.Enter()
	defer f.Leave()
	if lost := before.MissingFrom(r.Description); lost > 0 {
		f.reportLostChanges(lost)
	}
	f.current.Store(r)
	err = f.follow(before.Description, r.Description)
	if f.management.unsent {
		f.management.unsent = false
		f.UpdatePrograms(ctx)
		f.SettlePrograms(ctx)
	}
	return err
}

// follow brings this part of the fabric to a description, at one instant. It needs the fabric's lock.
// Before is the description that the fabric has followed so far, and may be several changes older.
// A step that fails does not keep the others from being taken.
func (f *Fabric) follow(before, d *description.Description) (err error) {
	recabled := !description.SameCabling(before, d)
	if first := f.Changes() == nil; first || recabled || !reflect.DeepEqual(&before.Sections, &d.Sections) {
		f.removeGuests(before, d)
		if recabled {
			err = errors.Join(f.followCabling(before, d), f.followReplacements(d))
		}
		err = errors.Join(err, f.placeGuests(d), f.followPolicy(d))
		f.followPower(d)
		f.followFirewalls(d)
	}
	f.followCables(d)
	f.noteOutage(d)
	return errors.Join(err, f.followManagers(d), f.followFaults(d, recabled), f.followMirrors(d))
}
