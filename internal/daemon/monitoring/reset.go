package monitoring

import (
	"context"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/counters"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/monitor"
)

// ResetCounters returns the ports that had counted an error. It reaches the ports directly, and not by MAD.
var ResetCounters = api.Action("counters/reset", "Zero the error counters of each NODE[:PORT], or of every port", api.Gather, (*Service).resetCounters)

func (svc *Service) resetCounters(_ context.Context, req lookup.Selection) ([]counters.PortCounters, error) {
	return fabric.Locked(svc.Fabric, func() (_ []counters.PortCounters, err error) {
		ports := svc.localPorts()
		if len(req.At) > 0 {
			if ports, err = svc.Find.OwnPorts(req.At...); err != nil {
				return nil, err
			}
		}
		var changed []*node.Port
		for _, p := range ports {
			// The monitor cannot read the new values from a port that is cut off.
			svc.watch.ForgetFaults(p.Node.Info.Name, p.Number)
			if !slices.ContainsFunc(monitor.FaultCounters, func(c mad.Counter) bool { return agent.Counter(p, c) != 0 }) {
				continue
			}
			changed = append(changed, p)
			for _, c := range monitor.FaultCounters {
				agent.SetCounter(p, c, 0)
			}
		}
		return counters.Describe(changed), nil
	})
}

// localPorts returns the physical ports of the nodes in this part.
func (svc *Service) localPorts() (ports []*node.Port) {
	for _, n := range svc.Find.PhysicalNodes() {
		if svc.Place.IsHere(n) {
			ports = append(ports, n.Ports[1:]...)
		}
	}
	return ports
}
