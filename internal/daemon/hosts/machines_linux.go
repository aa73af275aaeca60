package hosts

import (
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/linux/isolate"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/topology"
)

// FindMachine is Find.Host that also knows the machines that have only Ethernet.
func (svc *Service) FindMachine(name string) (topology.Host, error) {
	if svc.Isolate && svc.Networks.Station(name) != nil {
		return topology.Host{Name: name}, nil
	}
	return svc.Find.Host(name)
}

// lanNames returns the name of the gateways' far side, if there is one.
func (svc *Service) lanNames() []supervisor.Name {
	if !svc.Isolate || len(svc.Topology.Gateways) == 0 {
		return nil
	}
	return []supervisor.Name{{Name: topology.LANName, Addr: isolate.LANAddress}}
}

// machineFinder returns what leads a host's loopback address to the machine that has the
// host, or nil if the fabric is not in parts.
func (svc *Service) machineFinder() func(netip.Addr) netip.Addr {
	if !svc.InParts {
		return nil
	}
	return func(address netip.Addr) (machine netip.Addr) {
		hosts := svc.Find.Hosts()
		if i := slices.IndexFunc(hosts, func(h topology.Host) bool { return h.Address == address }); i >= 0 && address.IsLoopback() {
			svc.Fabric.Do(func() { machine = svc.Place.Mesh.Machine(svc.Place.PartOf(svc.Find.Node(hosts[i].Adapters[0]))) })
		}
		return machine
	}
}
