package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
)

// maxJournal bounds the changes that a fabric in parts remembers for a part that comes back.
const maxJournal = 100_000

// A journal holds the changes to what all parts know of the fabric: its hosts, guests, cabling
// and policy. The lowest part that is present puts them in order, and a part that starts replays them.
type journal struct {
	// ordering is held while a change is made on all parts, and mu while one is made here.
	ordering, mu sync.Mutex
	entries      []journalEntry
}

type journalEntry struct {
	Name    string
	Request json.RawMessage
}

// A journalPlace is the number of entries that a part has, or the part that has more.
type journalPlace struct{ Part, Entries int }

var (
	replayers      = map[string]func(*Instance, json.RawMessage) error{}
	readJournal    = api.Internal("journal", api.Here, (*Instance).journalFrom)
	refreshJournal = api.Internal("journal/refresh", api.Here, func(in *Instance, ctx context.Context, from journalPlace) (api.None, error) {
		return api.None{}, in.catchUp(ctx, from.Part)
	})
)

// everywhere returns a handler that makes a change on every part, and waits for the managers.
// Both functions run with the fabric locked. Only the first part runs check, which may be nil and
// may complete the request; change must not depend on what a part that comes back has forgotten.
func everywhere[Req any](name string, check func(*Instance, *Req) error, change func(*Instance, Req) error) api.Handler[*Instance, Req, api.None] {
	replayers[name] = func(in *Instance, text json.RawMessage) error {
		var req Req
		if err := json.Unmarshal(text, &req); err != nil {
			return err
		}
		_, err := fabric.Locked(in.Fabric, func() (api.None, error) { return api.None{}, change(in, req) })
		return err
	}
	order := api.Internal(name+"/ordered", api.AtLeader, func(in *Instance, ctx context.Context, req Req) (api.None, error) {
		return api.None{}, in.record(ctx, name, &req, func() error {
			if check != nil {
				if err := check(in, &req); err != nil {
					return err
				}
			}
			return change(in, req)
		})
	})
	return func(in *Instance, ctx context.Context, req Req) (api.None, error) {
		_, err := order.Call(ctx, in.API, req)
		if err == nil {
			in.Peers.Settle(ctx)
		}
		return api.None{}, err
	}
}

// record makes a change here, and then has the other parts repeat it.
func (in *Instance) record(ctx context.Context, name string, req any, change func() error) error {
	j := &in.journal
	j.ordering.Lock()
	defer j.ordering.Unlock()
	j.mu.Lock()
	_, err := fabric.Locked(in.Fabric, func() (api.None, error) {
		if len(j.entries) >= maxJournal {
			return api.None{}, fmt.Errorf(`a fabric in parts takes at most %d such changes; "softib save" it, and start it again`, maxJournal)
		}
		return api.None{}, change()
	})
	if err == nil && in.Place.Mesh != nil {
		text, _ := json.Marshal(req) // it came as JSON
		j.entries = append(j.entries, journalEntry{name, text})
	}
	j.mu.Unlock()
	if err == nil && in.Place.Mesh != nil {
		_, err = refreshJournal.On(in.API).Each(context.WithoutCancel(ctx), journalPlace{Part: in.Place.Mesh.Part})
	}
	return err
}

func (in *Instance) journalFrom(_ context.Context, from journalPlace) ([]journalEntry, error) {
	j := &in.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries[min(uint(from.Entries), uint(len(j.entries))):]), nil
}

// catchUp makes the changes that another part has made and this one has not.
func (in *Instance) catchUp(ctx context.Context, part int) error {
	if !slices.Contains(in.Peers.Present(), part) {
		return nil
	}
	j := &in.journal
	j.mu.Lock()
	had := len(j.entries)
	j.mu.Unlock()
	news, err := readJournal.Call(ctx, in.Peers.Client(part), journalPlace{Entries: had})
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range news[min(len(j.entries)-had, len(news)):] {
		j.entries = append(j.entries, e)
		if replay := replayers[e.Name]; replay == nil {
			in.Log.Warn("another part made a change that this one does not know; run the same softib everywhere", "change", e.Name)
		} else if err := replay(in, e.Request); err != nil {
			in.Log.Warn("a change that another part made has failed here", "change", e.Name, "error", err)
		}
	}
	return err
}
