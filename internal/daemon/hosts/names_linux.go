package hosts

import (
	"cmp"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/topology"
)

// A nameIndex is worked out once for each list of hosts, so that starting a program on each of N hosts does not take N² steps.
type nameIndex struct {
	// of is the fabric's list. That is replaced when a host comes or goes, and never changed.
	of []topology.Host
	// standIns has the names by which programs know the hosts whose own names will not do.
	standIns map[string]string
	// meanings has the hosts that each name, alias or address stands for.
	meanings map[string][]string
}

func (svc *Service) names() *nameIndex {
	listed := svc.Fabric.Hosts()
	if x := svc.nameIndex.Load(); x != nil && len(x.of) == len(listed) && len(listed) > 0 && &x.of[0] == &listed[0] {
		return x
	}
	hosts := svc.Find.Hosts()
	x := &nameIndex{of: listed, standIns: plan.StandInsOf(hosts), meanings: make(map[string][]string, 2*len(hosts))}
	aliases := plan.AliasesOf(hosts)
	for _, h := range hosts {
		for _, word := range [...]string{h.Name, h.Address.String(), aliases[h.Name]} {
			if word != "" {
				x.meanings[word] = append(x.meanings[word], h.Name)
			}
		}
	}
	svc.nameIndex.Store(x)
	return x
}

// hostname returns the name by which programs know a host.
func (svc *Service) hostname(name string) string { return cmp.Or(svc.names().standIns[name], name) }
