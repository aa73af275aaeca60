package hosts

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/linux/ports"
	"github.com/softib/softib/topology"
)

// askTimeout bounds a connect to a host whose part has stopped answering.
const askTimeout = 15 * time.Second

var findSocket = api.Internal("hosts/socket", api.AtOwner, func(svc *Service, _ context.Context, q socketQuery) (netip.AddrPort, error) {
	return svc.ports.Answer(q.Query)
})

// A socketQuery goes to the part that has a host.
type socketQuery struct {
	Host  string
	Query ports.Query
}

// OwnerNode implements api.Owned.
func (q socketQuery) OwnerNode() string { return q.Host }

// A locator tells package ports where the hosts are.
type locator struct {
	svc *Service

	mu sync.Mutex
	// byAddress is an index of hosts, a list that the fabric replaces whenever it changes.
	hosts     []topology.Host
	byAddress map[netip.Addr]*topology.Host
}

func (l *locator) hostAt(addr netip.Addr) *topology.Host {
	l.mu.Lock()
	defer l.mu.Unlock()
	if hosts := l.svc.Fabric.Hosts(); len(hosts) != len(l.hosts) || len(hosts) > 0 && &hosts[0] != &l.hosts[0] {
		l.hosts, l.byAddress = hosts, make(map[netip.Addr]*topology.Host, len(hosts))
		for i := range hosts {
			l.byAddress[hosts[i].Address] = &hosts[i]
			if misread, ok := plan.NameAsAddress(hosts[i].Name); ok {
				l.byAddress[misread] = &hosts[i]
			}
		}
	}
	return l.byAddress[addr]
}

// find also returns the address of the host's machine, if that is not this one.
func (l *locator) find(addr netip.Addr) (h *topology.Host, where ports.Location, machine netip.Addr) {
	if h = l.hostAt(addr); h == nil {
		return nil, ports.NoHost, machine
	}
	where = ports.Here
	if svc := l.svc; svc.InParts {
		svc.Fabric.Do(func() {
			if n := svc.Find.Node(h.Adapters[0]); !svc.Place.IsHere(n) {
				where, machine = ports.OtherPart, svc.Place.Mesh.Machine(svc.Place.PartOf(n))
			}
		})
	}
	if machine.IsValid() {
		where = ports.OtherMachine
	}
	return h, where, machine
}

// ExplainDrop implements ports.Fabric.
func (l *locator) ExplainDrop(cause string) {
	f := l.svc.Fabric
	f.Do(func() {
		f.Explain(why.Event{Place: why.Place{Node: "forwarder"}, Kind: why.Drop, Reason: why.Overflow, Cause: cause})
	})
}

// Meant implements ports.Fabric.
func (l *locator) Meant(addr netip.Addr) netip.Addr {
	if h := l.hostAt(addr); h != nil {
		return h.Address
	}
	return addr
}

// Locate implements ports.Fabric.
func (l *locator) Locate(addr netip.Addr) ports.Location {
	_, where, _ := l.find(addr)
	return where
}

// Ask implements ports.Fabric.
func (l *locator) Ask(q ports.Query) (netip.AddrPort, error) {
	h, _, machine := l.find(q.To.Addr())
	if h == nil {
		return netip.AddrPort{}, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	q.Remote = machine.IsValid()
	server, err := findSocket.Call(ctx, l.svc.API, socketQuery{h.Name, q})
	if q.Remote && server.IsValid() {
		server = netip.AddrPortFrom(machine, server.Port())
	}
	return server, err
}
