package monitoring

import (
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/monitor"
	"github.com/softib/softib/topology"
)

// targets returns what the monitor is to poll.
func (svc *Service) targets() (targets []monitor.Target) {
	policies := svc.policies()
	for i, subnet := range svc.subnets() {
		svc.Fabric.Do(func() {
			targets = append(targets, svc.targetsAt(svc.cabledPorts(subnet), uint64(policies[i].Keys.BKey))...)
		})
	}
	return targets
}

// cabledPorts returns this part's ports in a subnet that have a cable. It and the functions below it need the fabric's lock.
func (svc *Service) cabledPorts(subnet topology.Subnet) (ports []*node.Port) {
	for i := range fabric.InTurns(svc.Fabric, subnet.Switches) {
		if svc.Place.IsHere(svc.Find.Node(i)) {
			ports = append(ports, lookup.CabledPorts(svc.Find.Node(i))...)
		}
	}
	for e := range fabric.InTurns(svc.Fabric, subnet.EndPorts) {
		if p := svc.Fabric.Port(e); p.Cable() != nil && svc.Place.IsHere(p.Node) {
			ports = append(ports, p)
		}
	}
	for p := range fabric.InTurns(svc.Fabric, ports) {
		if n := svc.Find.AddedPeer(p); n != nil {
			ports = append(ports, n.Ports[1])
		}
	}
	return ports
}

func (svc *Service) targetsAt(ports []*node.Port, bKey uint64) (targets []monitor.Target) {
	from := svc.pollingPort(ports)
	var end *node.Port
	for p := range fabric.InTurns(svc.Fabric, ports) {
		peer := p.Peer()
		if peer == nil { // its cable has just been taken away
			continue
		}
		if p.EndPort() != end {
			end = p.EndPort()
			targets = append(targets, monitor.Target{Name: p.Node.Info.Name, From: from, GUID: end.GUID(0), LID: end.LID, BKey: bKey})
		}
		t := &targets[len(targets)-1]
		t.Ports = append(t.Ports, monitor.TargetPort{
			Number: p.Number, Rate: p.Rate, Peer: monitor.PortID{Node: peer.Place().Node, Number: peer.Number}, Retrainings: p.Retrainings(),
		})
		if end.State != link.Active || !p.Powered() {
			t.From = nil
		}
	}
	return targets
}

// pollingPort returns the port from which a subnet is polled: the master's, which is a full
// member of the default partition, or else the first that is active.
func (svc *Service) pollingPort(ports []*node.Port) (from *madport.Port) {
	for p := range fabric.InTurns(svc.Fabric, ports) {
		switch end := p.EndPort(); {
		case p.State != link.Active || end.LID == 0:
		case end.LID == end.SMLID:
			return madport.Of(end)
		case from == nil:
			from = madport.Of(end)
		}
	}
	return from
}
