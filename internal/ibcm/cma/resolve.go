package cma

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/sa"
)

// later moves the ID to a state and tells of it, once the present call has returned.
func (id *ID) later(next state, e Event) {
	id.host.CM.Ports[0].Env.Schedule(&link.Work{Run: func() {
		if id.state != closed {
			id.state = next
			id.Handle(e)
		}
	}})
}

// ResolveAddr finds the ports behind dst and a local one from which to reach them. It binds
// the ID first, if need be, to src or to anything. AddrResolved or AddrError follows.
func (id *ID) ResolveAddr(src, dst Addr) error {
	if id.state == idle {
		if !src.IP.IsValid() {
			src = dst.wildcard()
		}
		if err := id.Bind(src); err != nil {
			return err
		}
	}
	if id.state != bound || !id.Src.sameFamily(dst) {
		return errState
	}
	if dst.Native {
		dst.Port = uint16(dst.ServiceID)
	}
	id.state, id.Dst = resolvingAddr, dst
	if err := id.locate(); err != nil {
		id.later(bound, Event{Kind: AddrError, Err: err})
	} else {
		id.later(addrResolved, Event{Kind: AddrResolved})
	}
	return nil
}

func (id *ID) locate() error {
	h, dst := id.host, id.Dst
	self := dst.isAny() || dst.isLoopback()
	n, known := h.lookup(dst)
	if !known && !self && !dst.IP.IsMulticast() {
		return fmt.Errorf("no host of the fabric has the address %v: %w", dst.IP, syscall.EHOSTUNREACH)
	}
	if id.Route.Port == nil {
		pkey := cmp.Or(id.Partition, n.PKey)
		// The route to dst leaves by the interface that has our address in its subnet.
		own, _ := h.lookup(Addr{IP: h.Source(dst.IP)})
		port := h.firstPort(func(p *ibcm.Port) bool {
			routed := p == id.Via || id.Via == nil && (own.Adapter == nil || p.Node == own.Adapter)
			return routed && (pkey == 0 || p.IndexOfPKey(pkey) >= 0)
		})
		if port == nil {
			return fmt.Errorf("this host is not in partition %#04x: %w", uint16(pkey), syscall.ENETUNREACH)
		}
		id.attach(port, pkey)
	}
	port := id.Route.Port
	// A host reaches itself through one port, as the loopback does.
	if self || slices.ContainsFunc(n.GIDs, func(g wire.GID) bool { return port.IndexOfGID(g) >= 0 }) && !dst.Native {
		n.GIDs = []wire.GID{id.Route.SGID}
	}
	if id.candidates = n.GIDs; len(n.GIDs) > 0 {
		id.Route.DGID = n.GIDs[0]
	}
	switch {
	case !id.Src.isAny():
	case dst.Native:
		id.Src.IP, id.Src.PKey = netip.AddrFrom16(id.Route.SGID), id.Route.PKey
	case dst.isLoopback():
		id.Src.IP = dst.IP
	default:
		id.Src.IP = h.Source(dst.IP)
	}
	return nil
}

func (id *ID) remoteService() uint64 {
	if id.Dst.Native {
		return id.Dst.ServiceID
	}
	return id.Space.service(id.Dst.Port)
}

// ResolveRoute asks the subnet administrator for a path to each of the peer's ports in turn,
// until it has one. RouteResolved or RouteError follows.
func (id *ID) ResolveRoute(timeout time.Duration) error {
	if id.state != addrResolved || len(id.candidates) == 0 {
		return errState
	}
	id.state = resolvingRoute
	id.tryRoute(id.candidates, timeout)
	return nil
}

func (id *ID) tryRoute(gids []wire.GID, timeout time.Duration) {
	q := sa.PathQuery{
		SGID: id.Route.SGID, DGID: gids[0], PKey: id.Route.PKey,
		ServiceID: id.remoteService(), QoSClass: uint16(id.TOS),
	}
	id.query = id.Route.Port.FindPath(q, timeout, func(r ibcm.Route, err error) {
		switch {
		case err == nil:
			id.state, id.Route = routeResolved, r
			id.Handle(Event{Kind: RouteResolved})
		case len(gids) > 1 && !errors.Is(err, sa.ErrNoAnswer):
			id.tryRoute(gids[1:], timeout)
		default:
			id.state = addrResolved
			id.Handle(Event{Kind: RouteError, Err: errno(err)})
		}
	})
}

// SetPath takes the place of ResolveRoute, for a user that has a path. RouteResolved follows.
func (id *ID) SetPath(p ibcm.Path) error {
	if id.state != addrResolved {
		return errState
	}
	id.state, id.Route.Path = resolvingRoute, p
	id.later(routeResolved, Event{Kind: RouteResolved})
	return nil
}
