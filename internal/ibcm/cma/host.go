package cma

import (
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm"
)

// A Neighbour is an entry of the static table that stands in for ARP.
type Neighbour struct {
	// GIDs are the ports at which the address can be reached, best first.
	GIDs []wire.GID
	// PKey is the partition that the address is in. 0 stands for a port's first.
	PKey wire.PKey
	// Adapter, if set, is the only one of its host's that has the address.
	Adapter *node.Base
}

// A Host is the port spaces of one host.
type Host struct {
	CM *ibcm.Manager
	// Neighbours looks up an address, of this host or another.
	Neighbours func(netip.Addr) (Neighbour, bool)
	// Source returns the host's own address from which to reach dst.
	Source func(dst netip.Addr) netip.Addr

	bound    map[uint64][]*ID // by service identifier
	lastPort uint16
}

// The ports that Bind chooses among.
const (
	firstEphemeral = 32768
	ephemeralPorts = 28232
)

// maxSharers bounds the IDs that are bound to one port.
const maxSharers = 4096

// firstPort returns the first active port that passes a test, or else the first that is down.
func (h *Host) firstPort(test func(*ibcm.Port) bool) (down *ibcm.Port) {
	for _, p := range h.CM.Ports {
		switch {
		case !test(p):
		case p.State == link.Active:
			return p
		case down == nil:
			down = p
		}
	}
	return down
}

func (h *Host) lookup(a Addr) (Neighbour, bool) {
	if a.Native {
		return Neighbour{GIDs: []wire.GID{a.GID()}, PKey: a.PKey}, true
	}
	return h.Neighbours(a.IP.Unmap().WithZone(""))
}

// portFor returns the local port that has an address, and the address's partition.
func (h *Host) portFor(a Addr) (*ibcm.Port, wire.PKey, error) {
	n, _ := h.lookup(a)
	p := h.firstPort(func(p *ibcm.Port) bool {
		return slices.ContainsFunc(n.GIDs, func(g wire.GID) bool { return p.IndexOfGID(g) >= 0 })
	})
	if p == nil {
		return nil, 0, fmt.Errorf("%v is not an address of this host: %w", a.IP, syscall.EADDRNOTAVAIL)
	}
	return p, n.PKey, nil
}

// reserve gives id the port in its source address, or any free one.
func (h *Host) reserve(id *ID, space Space) error {
	if h.bound == nil {
		h.bound = map[uint64][]*ID{}
	}
	src := &id.Src
	for tries := 0; src.Port == 0 && !src.Exact; tries++ {
		if tries == ephemeralPorts {
			return fmt.Errorf("all %d ephemeral ports are taken: %w", ephemeralPorts, syscall.EADDRNOTAVAIL)
		}
		h.lastPort = (h.lastPort + 1) % ephemeralPorts
		if port := firstEphemeral + h.lastPort; h.bound[space.service(port)] == nil {
			src.Port = port
		}
	}
	service := space.service(src.Port)
	if src.Exact || src.Native && src.ServiceMask == ^uint64(0) && src.ServiceID>>16 != 0 && uint16(src.ServiceID) != 0 {
		service = src.ServiceID
	}
	if len(h.bound[service]) >= maxSharers {
		return fmt.Errorf("port %d is shared by %d already: %w", src.Port, maxSharers, syscall.EADDRINUSE)
	}
	if err := h.checkFree(id, service, id.ReuseAddr); err != nil {
		return err
	}
	if src.Native {
		src.ServiceID, src.ServiceMask = service, ^uint64(0)
	}
	id.service, h.bound[service] = service, append(h.bound[service], id)
	return nil
}

// ErrWildcardInUse is the kind of EADDRINUSE in which one of the two addresses stands for all.
var ErrWildcardInUse = fmt.Errorf("%w", syscall.EADDRINUSE)

func (h *Host) checkFree(id *ID, service uint64, reuse bool) error {
	for _, other := range h.bound[service] {
		switch {
		case other == id, reuse && other.ReuseAddr && other.state != listening:
		case id.familyOnly() && other.familyOnly() && !id.Src.sameFamily(other.Src):
		case id.Src.isAny() || other.Src.isAny():
			return fmt.Errorf("port %d: %w", id.Src.Port, ErrWildcardInUse)
		case id.Src.IP == other.Src.IP:
			return fmt.Errorf("port %d: %w", id.Src.Port, syscall.EADDRINUSE)
		}
	}
	return nil
}

func (h *Host) release(id *ID) {
	if id.service == 0 {
		return
	}
	rest := slices.DeleteFunc(h.bound[id.service], func(other *ID) bool { return other == id })
	if h.bound[id.service] = rest; len(rest) == 0 {
		delete(h.bound, id.service)
	}
	if id.state == listening && !h.listens(id.service) {
		h.CM.Unlisten(id.service)
	}
}

func (h *Host) listens(service uint64) bool {
	return slices.ContainsFunc(h.bound[service], func(id *ID) bool { return id.state == listening })
}
