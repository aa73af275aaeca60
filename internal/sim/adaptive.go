package sim

import (
	"slices"
	"strings"

	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/topology"
)

// withAdaptive returns a copy of f in which every subnet has adaptive routing on, or off.
func withAdaptive(f *topology.Fabric, on bool) *topology.Fabric {
	set := func(r *topology.Routing) {
		if r.Adaptive = on; !on {
			r.Engine = string(routing.Engine(strings.ToLower(r.Engine)).Fixed())
		}
	}
	changed := *f
	changed.Overrides = slices.Clone(f.Overrides)
	set(&changed.Routing)
	for i := range changed.Overrides {
		set(&changed.Overrides[i].Routing)
	}
	return &changed
}
