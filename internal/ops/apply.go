package ops

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/ops/description"
)

// An Operation is a request for one change. Its fields are those of its route, with the checks that their tags give.
type Operation interface {
	// edit makes the change in a draft, or says why it cannot be made. It is called without the fabric's lock.
	edit(*draft) error
}

// A draft is the next description, and the running fabric for an operation to ask.
type draft struct {
	*description.Draft
	ctx    context.Context
	fabric *Fabric
	// programs is set by checkMasters.
	programs []program
}

// operation declares the route of an operation. Once the managers have settled, answer describes the result.
func operation[Op Operation, Resp any](name, summary string, answer func(context.Context, *Fabric, Op) (Resp, error)) api.Route[Op, Resp] {
	return api.Action(name, summary, api.AtLeader, func(f *Fabric, ctx context.Context, op Op) (resp Resp, err error) {
		if err := f.Apply(ctx, op); err != nil {
			return resp, err
		}
		return answer(ctx, f, op)
	})
}

// answerWith makes a view the answer of an operation.
func answerWith[Op, Resp any](view api.Route[api.None, Resp]) func(context.Context, *Fabric, Op) (Resp, error) {
	return func(ctx context.Context, f *Fabric, _ Op) (Resp, error) { return view.Call(ctx, f.API, api.None{}) }
}

// noAnswer is the answer of an operation that has none.
func noAnswer[Op any](context.Context, *Fabric, Op) (api.None, error) { return api.None{}, nil }

// Apply is Make, and then waits until the managers have dealt with the change.
func (f *Fabric) Apply(ctx context.Context, operations ...Operation) error {
	if _, err := f.Make(ctx, operations...); err != nil {
		return err
	}
	return f.Settle(ctx)
}

// Make makes some changes at one instant, all or none, and returns the new description. It is called without the lock.
func (f *Fabric) Make(ctx context.Context, operations ...Operation) (*description.Description, error) {
	f.editing.Lock()
	defer f.editing.Unlock()
	f.CatchUp(ctx) // this part may have just come back
	before := f.Description()
	next, err := f.prepare(ctx, operations)
	if err != nil {
		return nil, err
	}
	if err := f.storeChange(next); err != nil {
		return nil, fmt.Errorf("nothing was changed, because the change cannot be kept: %w", err)
	}
	ctx = context.WithoutCancel(ctx) // a change that has begun is finished
	if err := f.publish(ctx, before, next); err != nil {
		f.undo(ctx, before, next)
		return nil, err
	}
	return next, nil
}

// Check reports whether some changes could be made now. It is called without the lock, or as MakeLocked is.
func (f *Fabric) Check(ctx context.Context, operations ...Operation) error {
	_, err := f.prepare(ctx, operations)
	return err
}

// MakeLocked is Make for a timer of the virtual clock, which holds the fabric's lock. It takes only
// changes to the state of cables, in a fabric that has one part and no state folder.
func (f *Fabric) MakeLocked(operations ...Operation) error {
	next, err := f.prepare(context.Background(), operations)
	if err != nil {
		return err
	}
	return f.follow(f.current.Swap(revisionOf(next)).Description, next)
}

// prepare returns the description that some operations lead to.
func (f *Fabric) prepare(ctx context.Context, operations []Operation) (*description.Description, error) {
	d := &draft{Draft: f.Description().Edit(), ctx: ctx, fabric: f}
	for _, op := range operations {
		checked := reflect.New(reflect.TypeOf(op))
		checked.Elem().Set(reflect.ValueOf(op))
		if err := api.Check(checked.Interface()); err != nil {
			return nil, err
		}
		if err := checked.Elem().Interface().(Operation).edit(d); err != nil {
			return nil, err
		}
	}
	d.Revision = d.NextRevision()
	if mesh := f.Place.Mesh; mesh != nil {
		d.CountEdit(mesh.Part)
	}
	return d.Finish()
}

// publish has this part and the others follow a description that has been stored.
func (f *Fabric) publish(ctx context.Context, before, next *description.Description) error {
	r := revisionOf(next)
	if err := f.adopt(ctx, r); err != nil {
		return err
	}
	if err := f.share(ctx, r); err != nil || !f.opts.Isolate || sameNetworks(before, next) {
		return err
	}
	_ = f.Settle(ctx) // a virtual NIC waits for its VLAN only if its host already has the key
	return failureOf(followNetworksRoute.Call(ctx, f.API, api.None{}))
}

// undo goes back to the description before one that could not be followed.
func (f *Fabric) undo(ctx context.Context, before, failed *description.Description) {
	back := *before
	back.Revision = failed.NextRevision()
	back.Run.Edits, back.Run.LastCable, back.Run.Addresses = failed.Run.Edits, failed.Run.LastCable, failed.Run.Addresses
	if err := errors.Join(f.store(&back), f.publish(ctx, failed, &back)); err != nil {
		f.opts.Log.Error("a change that failed could not be wholly undone", "error", err)
	}
}
