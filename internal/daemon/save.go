package daemon

import (
	"context"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/topology"
)

// Save returns the fabric as it is now, as a fabric file.
var Save = api.View("save", "Return the running fabric as a fabric file", api.AtMaster, (*Instance).save)

// A Saved is a fabric file, and the number of cables left out of it because their links are down.
type Saved struct {
	YAML    string `json:"yaml"`
	LeftOut int    `json:"left_out"`
}

func (in *Instance) save(ctx context.Context, _ api.None) (saved Saved, err error) {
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
	if err = now.Validate(); err == nil {
		err = now.Write(&text, topology.YAML)
	}
	if err != nil {
		return saved, fmt.Errorf("the fabric as it is now would not load; plug its cables in again first: %w", err)
	}
	saved.YAML = text.String()
	return saved, nil
}
