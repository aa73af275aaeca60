package hosts

import (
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
