package cma

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/sa"
)

// A Kind is a kind of event. The values are those of enum rdma_cm_event_type.
type Kind uint8

// The kinds of event.
const (
	AddrResolved Kind = iota
	AddrError
	RouteResolved
	RouteError
	ConnectRequest
	// ConnectResponse: the peer accepted. Make the queue pair ready, then call Establish.
	ConnectResponse
	_
	Unreachable
	Rejected
	Established
	Disconnected
	TimeWaitExit Kind = 15
	// Alternate passes on the news of an alternate path, which rdma_cm does not have.
	Alternate Kind = 255
)

// An Event is news of an ID.
type Event struct {
	Kind Kind
	// Err is the cause of an error.
	Err error
	// Cause is what the communication manager said, if the event comes from there.
	Cause ibcm.Event
	// Request is the new ID of a ConnectRequest. The listener sets its Handle, or closes it.
	Request *ID
	// Private is the peer's private data, padded with zeros.
	Private []byte
}

type state uint8

const (
	idle state = iota
	bound
	listening
	resolvingAddr
	addrResolved
	resolvingRoute
	routeResolved
	connecting
	closed
)

var errState = fmt.Errorf("not allowed at this stage of the connection: %w", syscall.EINVAL)

// An ID is an endpoint, much like a socket.
type ID struct {
	// Handle is told of each event, and may call any method. It never runs inside one, but for Confirm.
	Handle func(Event)
	Space  Space
	// Datagram makes Connect find a service's UD queue pair. Otherwise Transport is that of the connection.
	Datagram  bool
	Transport uint8

	// ReuseAddr, FamilyOnly and TOS are the options, to be set before they are needed.
	ReuseAddr, FamilyOnly bool
	TOS                   uint8
	// AnswerLate is as in ibcm.Conn. Set it before the connection is made or accepted.
	AnswerLate bool
	// Via and Partition, if set, limit the choice that ResolveAddr makes.
	Via       *ibcm.Port
	Partition wire.PKey

	// The remaining fields are read-only. Route fills up as the ID is bound and resolved.
	Src, Dst Addr
	Route    ibcm.Route
	Conn     *ibcm.Conn
	// QKey is that of the space's datagrams. In SpaceIPoIB it is 0 until FindQKey has found it.
	QKey uint32

	host       *Host
	state      state
	service    uint64 // that it is bound to
	candidates []wire.GID
	query      *sa.Query
	ended      bool // Disconnected has been told
}

// NewID returns an ID that is bound to nothing.
func (h *Host) NewID(space Space, datagram bool, handle func(Event)) *ID {
	id := &ID{host: h, Space: space, Datagram: datagram, Handle: handle}
	if space != SpaceIPoIB {
		id.QKey = UDPQKey
	}
	return id
}

// FindQKey sets QKey to that of the partition's broadcast group. The ID must be tied to a port.
// done is called even if the ID is closed first.
func (id *ID) FindQKey(done func(error)) {
	id.Route.Port.FindGroup(mad.BroadcastMGID(id.Route.PKey, mad.ScopeLinkLocal), func(r mad.MCMemberRecord, err error) {
		if err != nil {
			done(Error{err, syscall.EADDRNOTAVAIL})
			return
		}
		id.QKey = r.QKey
		done(nil)
	})
}

// IsIdle reports whether the ID has no address yet.
func (id *ID) IsIdle() bool { return id.state == idle }

// IsResolving reports whether an address or a route is being looked up.
func (id *ID) IsResolving() bool { return id.state == resolvingAddr || id.state == resolvingRoute }

// IsBound reports whether the ID has an address, and has done nothing with it.
func (id *ID) IsBound() bool { return id.state == bound }

// Service returns the service identifier that the ID is bound to, or 0.
func (id *ID) Service() uint64 { return id.service }

// MayListenAt reports whether the ID suggests that its owner is about to listen for a service:
// it is bound to that service, or has accepted a connection to the same port number.
func (id *ID) MayListenAt(service uint64) bool {
	accepted := id.service == 0 && id.state == connecting && id.Conn.IsEstablished()
	return id.state == bound && id.service == service || accepted && uint16(id.Conn.ServiceID) == uint16(service)
}

// IsListening reports whether Listen has been called.
func (id *ID) IsListening() bool { return id.state == listening }

// HasRoute reports whether Route is whole. A request for a datagram service brings no MTU or rate.
func (id *ID) HasRoute() bool {
	return id.state == routeResolved || id.state == connecting && (!id.Datagram || id.Route.MTU.Valid())
}

func (id *ID) familyOnly() bool { return id.FamilyOnly || id.Src.IP.Is4() }

// Bind gives the ID its local address, and ties it to a port of the host unless that is a
// wildcard or the loopback. With port 0 it picks a free one.
func (id *ID) Bind(a Addr) error {
	if id.state != idle {
		return errState
	}
	space := id.Space
	if a.Native {
		a.Port = a.LocalPort()
		if named := Space(a.ServiceID & a.ServiceMask >> 16); space == SpaceIB && (named == SpaceTCP || named == SpaceUDP) {
			space = named
		}
	}
	var port *ibcm.Port
	var pkey wire.PKey
	if !a.isAny() && !a.isLoopback() {
		var err error
		if port, pkey, err = id.host.portFor(a); err != nil {
			return err
		}
	}
	id.Src = a
	if err := id.host.reserve(id, space); err != nil {
		id.Src = Addr{}
		return err
	}
	if id.state = bound; port != nil {
		id.attach(port, pkey)
	}
	return nil
}

// attach ties the ID to a port of the host, and to a partition unless pkey is 0.
func (id *ID) attach(p *ibcm.Port, pkey wire.PKey) {
	if pkey == 0 {
		pkey = p.PKey(0) | ^wire.DefaultPKey.Base()
	}
	id.Route.Port, id.Route.PKey, id.Route.SGID = p, pkey, p.GID(0)
	if id.Src.Native && p.IndexOfGID(id.Src.GID()) >= 0 {
		id.Route.SGID = id.Src.GID()
	}
}

// Join joins the group that an address names, creating it if need be. state is one of the
// mad.Join bits. done is called as ibcm.Port.Join says.
func (id *ID) Join(group Addr, state uint8, done func(*ibcm.Membership, error)) (*ibcm.Membership, error) {
	if !id.Datagram || id.Route.Port == nil || id.state != bound && id.state != addrResolved {
		return nil, errState
	}
	want := ibcm.JoinRequest{MGID: GroupName(group, id.Space, id.Route.PKey), PKey: id.Route.PKey, State: state, Create: true, QKey: id.QKey}
	return id.Route.Port.Join(want, done), nil
}

// Close frees the ID's port, and refuses or ends its connection. There is no event after it.
func (id *ID) Close() {
	if id.state == closed {
		return
	}
	id.query.Cancel()
	if id.Conn != nil {
		id.Conn.Close()
	}
	id.host.release(id)
	id.state = closed
}

// errno adds to an error of package ibcm what Linux says in its place.
func errno(err error) error {
	number := syscall.EINVAL
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ibcm.ErrInUse):
		number = syscall.EADDRINUSE
	case errors.Is(err, sa.ErrNoAnswer):
		number = syscall.ETIMEDOUT
	case errors.Is(err, sa.ErrPortDown):
		number = syscall.ENETDOWN
	}
	return Error{err, number}
}

// An Error is a cause, and the number that Linux gives for it.
type Error struct {
	Cause error
	Errno syscall.Errno
}

func (e Error) Error() string { return e.Cause.Error() }

// Unwrap returns both the cause and the number.
func (e Error) Unwrap() []error { return []error{e.Cause, e.Errno} }

// NativeAddrs returns the two ends as GIDs and services, whichever way they were named.
func (id *ID) NativeAddrs() (src, dst Addr) {
	if id.Src.Native {
		return id.Src, id.Dst
	}
	r := &id.Route
	return NativeAddr(r.SGID, r.PKey, id.Space.service(id.Src.Port)), NativeAddr(r.DGID, r.PKey, id.Space.service(id.Dst.Port))
}
