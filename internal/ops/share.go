package ops

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/why"
)

// The part that makes a change sends the new description to the others. One that was away asks for it.
// A failure to reach a part is never an error here, because that part asks when it is back.
var (
	pushRoute = api.Internal("description/push", api.Gather, (*Fabric).takePushed)
	pullRoute = api.Internal("description/pull", api.Gather, (*Fabric).offerNewer)
)

// A sharedRevision is a revision as it goes between parts.
type sharedRevision struct {
	Number uint64
	Text   []byte
}

func (r *revision) shared() sharedRevision { return sharedRevision{r.Revision, r.text()} }

// isNewerThan gives all parts the same answer. Two that were cut off from each other may have made
// different changes under one number, and then the text decides.
func (s sharedRevision) isNewerThan(r *revision) bool {
	return s.Number > r.Revision || s.Number == r.Revision && s.Number > 0 && bytes.Compare(s.Text, r.text()) > 0
}

func (r *revision) isNewerThan(other *revision) bool {
	return r.Revision > other.Revision || r.Revision == other.Revision && r.shared().isNewerThan(other)
}

// share sends a description to the other parts, and fails if one of them cannot store or follow it.
func (f *Fabric) share(ctx context.Context, r *revision) error {
	if f.Parts == nil {
		return nil
	}
	return failureOf(pushRoute.Call(ctx, f.API, r.shared()))
}

// failures is a part's answer to a step: the text of its error, if it has one.
func (f *Fabric) failures(err error) ([]string, error) {
	switch {
	case err == nil:
		return nil, nil
	case f.Place.Mesh != nil:
		err = fmt.Errorf("in part %d: %w", f.Place.Mesh.Part+1, err)
	}
	return []string{err.Error()}, nil
}

// failureOf returns the first error that a part answered with.
func failureOf(failures []string, _ error) error {
	if len(failures) == 0 {
		return nil
	}
	return errors.New(failures[0])
}

func (f *Fabric) takePushed(ctx context.Context, s sharedRevision) ([]string, error) {
	if !s.isNewerThan(f.current.Load()) {
		return nil, nil
	}
	r, err := f.decode(s)
	if err == nil {
		err = f.storeChange(r.Description)
	}
	if err == nil {
		err = f.adopt(context.WithoutCancel(ctx), r)
	}
	return f.failures(err)
}

func (f *Fabric) decode(s sharedRevision) (*revision, error) {
	d, _, err := f.Description().Decode("the description from another part", s.Text)
	return &revision{d, func() []byte { return s.Text }}, err
}

func (f *Fabric) offerNewer(_ context.Context, theirs sharedRevision) ([]sharedRevision, error) {
	own := f.current.Load()
	if theirs.isNewerThan(own) || own.Revision == 0 || bytes.Equal(theirs.Text, own.text()) {
		return nil, nil
	}
	return []sharedRevision{own.shared()}, nil
}

// CatchUp takes the newest description that another part has, if that is newer than this part's.
func (f *Fabric) CatchUp(ctx context.Context) {
	if f.Parts == nil {
		return
	}
	offers, _ := pullRoute.Call(ctx, f.API, f.current.Load().shared())
	for _, s := range offers {
		if !s.isNewerThan(f.current.Load()) {
			continue
		}
		r, err := f.decode(s)
		if err == nil {
			err = errors.Join(f.adopt(context.WithoutCancel(ctx), r), f.store(f.Description()), f.followNetworks())
		}
		if err != nil {
			f.opts.Log.Warn("this part could not follow all that changed while it was away", "error", err)
		}
	}
}

// reportLostChanges tells the user, in the log and in "softib why", that this part's description
// has given way to one that lacks some of its changes. It needs the fabric's lock.
func (f *Fabric) reportLostChanges(lost int) {
	event := why.Event{Place: why.Place{Node: fmt.Sprintf("part %d", f.Place.Mesh.Part+1)}, Kind: why.Warning, Cause: fmt.Sprintf(
		"its latest changes are undone (%d of them), because parts from which it was cut off changed the fabric too; make them again", lost)}
	f.opts.Log.Warn(event.String())
	f.Explain(event)
}
