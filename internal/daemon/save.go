package daemon

import (
	"context"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/topology"
)

// The routes that return the fabric as it is now, as a fabric file.
var (
	Save = api.View("save", "Return the running fabric as a fabric file, without its secret keys", api.AtMaster,
		func(in *Instance, ctx context.Context, _ api.None) (Saved, error) { return in.save(ctx, false) })
	SaveWithKeys = api.Private("save/keys", "Return the running fabric as a fabric file", api.AtMaster,
		func(in *Instance, ctx context.Context, _ api.None) (Saved, error) { return in.save(ctx, true) })
)

const keysLeftOut = "# This file lacks the fabric's secret keys. \"softib save\" writes them too.\n"

// A Saved is a fabric file, and the number of cables left out of it because their links are down.
type Saved struct {
	YAML    string `json:"yaml"`
	LeftOut int    `json:"left_out"`
	// HasKeys says that the fabric has secret keys. Only SaveWithKeys puts them in YAML.
	HasKeys bool `json:"has_keys,omitempty"`
}

func (in *Instance) save(ctx context.Context, withKeys bool) (saved Saved, err error) {
	p, err := in.inspect.PresentPlan(ctx)
	if err != nil {
		return saved, err
	}
	now := &topology.Fabric{Sections: p.Sections, Nodes: p.Nodes}
	in.Fabric.Do(func() {
		now.Guests = nil
		for _, g := range in.Cluster.Guests() {
			now.Guests = append(now.Guests, g.Guest)
		}
		in.saveEdits(&now.Sections)
	})
	for i, l := range p.Links {
		if l.Rate = p.States[i].Rate; p.States[i].State == link.Down.String() {
			saved.LeftOut++
		} else {
			now.Links = append(now.Links, l)
		}
	}
	var text strings.Builder
	if saved.HasKeys = len(plan.SecretKeys(&now.Sections)) > 0; saved.HasKeys && !withKeys {
		plan.RemoveSecretKeys(&now.Sections)
		text.WriteString(keysLeftOut)
	}
	if err = now.Validate(); err == nil {
		err = now.Write(&text, topology.YAML)
	}
	if err != nil {
		return saved, fmt.Errorf("the fabric as it is now would not load; plug its cables in again first: %w", err)
	}
	saved.YAML = text.String()
	return saved, nil
}
