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

func (svc *Service) resetCounters(_ context.Context, req lookup.Selection) (list []counters.PortCounters, err error) {
	svc.monitor.With(func(r *monitor.Results) {
		var ports []*node.Port
		svc.Fabric.Do(func() {
			if len(req.At) == 0 {
				ports = svc.localPorts()
			} else if ports, err = svc.Find.OwnPorts(req.At...); err != nil {
				ports = nil
			}
			list = counters.Describe(svc.zeroFaultCounters(ports))
		})
		// The monitor cannot read the new values from a port that is cut off.
		now := svc.Fabric.ReadClock()
		for _, p := range ports {
			r.ForgetFaults(p.Node.Info.Name, p.Number, now)
		}
	})
	return list, err
}

// zeroFaultCounters returns the ports that it changed. It and localPorts need the fabric's lock.
func (svc *Service) zeroFaultCounters(ports []*node.Port) (changed []*node.Port) {
	for p := range fabric.InTurns(svc.Fabric, ports) {
		if slices.ContainsFunc(monitor.FaultCounters, func(c mad.Counter) bool { return agent.Counter(p, c) != 0 }) {
			changed = append(changed, p)
			for _, c := range monitor.FaultCounters {
				agent.SetCounter(p, c, 0)
			}
		}
	}
	return changed
}

// localPorts returns the physical ports of the nodes in this part.
func (svc *Service) localPorts() (ports []*node.Port) {
	for n := range fabric.InTurns(svc.Fabric, svc.Find.PhysicalNodes()) {
		if svc.Place.IsHere(n) {
			ports = append(ports, n.Ports[1:]...)
		}
	}
	return ports
}
