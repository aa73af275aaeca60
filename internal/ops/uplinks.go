package ops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/config/plan"
)

// An Uplink pulls or plugs a gateway's Ethernet cable. Cable counts from 1; 0 is all. Its route is
// in the daemon's package networks, which knows the gateways' roles.
type Uplink struct {
	Gateway string `json:"gateway"`
	Cable   int    `json:"cable" range:"0.."`
	Up      bool   `json:"up"`
}

func (op Uplink) edit(d *draft) error {
	i := slices.IndexFunc(d.Gateways, func(g plan.Gateway) bool { return g.Name == op.Gateway })
	if !d.fabric.opts.Isolate {
		return ErrNotIsolated
	} else if i < 0 {
		return fmt.Errorf(`there is no gateway %q; "softib gateway list" shows them`, op.Gateway)
	}
	g := &d.Gateways[i]
	chosen := g.Cables()
	if count := cmp.Or(g.Links, 1); op.Cable > count {
		return fmt.Errorf("%s has no Ethernet cable %d: it has %d", g.Name, op.Cable, count)
	} else if op.Cable > 0 {
		chosen = 1 << (op.Cable - 1)
	}
	if op.Up {
		g.Pulled &^= chosen
	} else {
		g.Pulled |= chosen
	}
	return nil
}
