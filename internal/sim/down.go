package sim

import (
	"context"
	"fmt"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/ops"
)

// takeDown pulls the cables of nodes and ports, whose names may have ranges, and waits for the new routes.
func takeDown(ctx context.Context, f *ops.Fabric, patterns []string) error {
	if len(patterns) == 0 {
		return nil
	}
	var cables ops.Cables
	for _, pattern := range patterns {
		names, err := hostlist.Expand(pattern)
		if err != nil {
			return err
		}
		cables.At = append(cables.At, names...)
	}
	return f.Apply(ctx, ops.Pull{Cables: cables})
}

// describeSplit names two senders of one subnet that the scenario's "down" has left with no path between them.
// It returns nothing if there are none.
func (r *run) describeSplit() string {
	if r.scenario.Down == nil {
		return ""
	}
	for _, t := range r.traffic {
		for _, from := range t.senders {
			if from.undelivered == 0 {
				continue
			}
			reached := r.portsJoinedTo(from.host.port)
			for _, to := range t.senders {
				if to.host.subnet == from.host.subnet && !reached[to.host.port] {
					return fmt.Sprintf("the fabric is split: no path is left from %s to %s", from.host, to.host)
				}
			}
			break
		}
	}
	return ""
}

// portsJoinedTo returns the ports that a packet could reach over active links.
func (r *run) portsJoinedTo(start *node.Port) map[*node.Port]bool {
	far := make(map[*node.Port]*node.Port)
	for i, p := range r.ports {
		far[p] = r.ports[i^1]
	}
	reached := make(map[*node.Port]bool)
	var visit func(p *node.Port)
	visit = func(p *node.Port) {
		if far[p] == nil || reached[p] || p.State != link.Active {
			return
		}
		reached[p] = true
		visit(far[p])
		if p.Node.IsSwitch() {
			for _, other := range p.Node.Ports {
				visit(other)
			}
		}
	}
	visit(start)
	return reached
}
