package cma

import (
	"errors"
	"fmt"
	"net/netip"
	"syscall"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
)

// Listen starts to take requests, as ConnectRequest events. It binds the ID first if need be.
func (id *ID) Listen() error {
	h := id.host
	if id.state == idle {
		if err := id.Bind(Addr{IP: netip.IPv4Unspecified()}); err != nil {
			return err
		}
	}
	if id.state != bound {
		return errState
	}
	if err := h.checkFree(id, id.service, false); err != nil {
		return err
	}
	if !h.listens(id.service) {
		if err := h.CM.Listen(id.service, h.onRequest); err != nil {
			return errno(err)
		}
	}
	id.state = listening
	return nil
}

// onRequest gives a request to the listener whose address fits it.
func (h *Host) onRequest(c *ibcm.Conn) {
	for _, l := range h.bound[c.ServiceID] {
		if l.state != listening || l.Datagram != c.Datagram || (l.Transport == mad.TransportXRC) != (c.Transport == mad.TransportXRC) {
			continue
		}
		id := h.NewID(l.Space, l.Datagram, nil)
		if private, ok := id.address(l, c); ok {
			id.state, id.Conn, id.Route, id.Transport = connecting, c, c.Primary, c.Transport
			c.Handle = id.onEvent
			l.Handle(Event{Kind: ConnectRequest, Request: id, Private: private})
			return
		}
	}
	_ = c.Reject(mad.RejectInvalidServiceID, nil) // the state allows it
}

// address sets the addresses of a new ID, and reports whether they are the listener's.
func (id *ID) address(l *ID, c *ibcm.Conn) (private []byte, ok bool) {
	private = c.Remote.Private
	if l.Src.Native {
		id.Src, id.Dst = NativeAddr(c.Primary.SGID, c.Primary.PKey, c.ServiceID), NativeAddr(c.Primary.DGID, c.Primary.PKey, 0)
		return private, l.Route.Port == nil || l.Route.Port == c.Primary.Port
	}
	layout := l.Space.layout()
	id.Dst, id.Src, ok = layout.unwrap(private)
	id.Src.Port = l.Src.Port
	if l.Src.isAny() {
		return private[layout.size:], ok && (l.Src.sameFamily(id.Src) || !l.familyOnly())
	}
	return private[layout.size:], ok && l.Src.IP.Unmap().WithZone("") == id.Src.IP.Unmap()
}

// Connect asks for a connection: ConnectResponse, Rejected or Unreachable follows. For a
// datagram service, Established or Unreachable does.
func (id *ID) Connect(local ibcm.End) (err error) {
	if id.state != routeResolved {
		return errState
	}
	if !id.Dst.Native {
		local.Private = id.Space.layout().wrap(id.Src, id.Dst, local.Private)
	}
	r := ibcm.Request{
		ServiceID: id.remoteService(), Transport: id.Transport,
		Primary: id.Route, Local: local, Handle: id.onEvent,
	}
	if id.Datagram {
		id.Conn, err = id.host.CM.Resolve(r)
	} else {
		id.Conn, err = id.host.CM.Connect(r)
	}
	if err == nil {
		id.state, id.Conn.AnswerLate = connecting, id.AnswerLate
	}
	return errno(err)
}

var errNoAnswer = Error{errors.New("the peer's connection manager does not answer"), syscall.ETIMEDOUT}

func (id *ID) onEvent(cause ibcm.Event) {
	e := Event{Cause: cause}
	switch cause.Kind {
	case ibcm.Replied:
		e.Kind, e.Private = ConnectResponse, id.Conn.Remote.Private
	case ibcm.Established:
		e.Kind = Established
	case ibcm.Rejected:
		e.Kind, e.Private = Rejected, id.Conn.Remote.Private
		e.Err = Error{fmt.Errorf("rejected: %v", cause.Reason), syscall.ECONNREFUSED}
	case ibcm.TimedOut:
		e.Kind, e.Err = Unreachable, errNoAnswer
	case ibcm.Disconnected:
		if e.Kind, id.ended = Disconnected, true; cause.Unanswered {
			e.Err = errNoAnswer
		}
	case ibcm.TimeWaitOver:
		if !id.ended { // it was rejected
			return
		}
		e.Kind = TimeWaitExit
	case ibcm.Resolved:
		e.Kind, e.Private = Established, id.Conn.Remote.Private
		if cause.Status != mad.SIDRValid {
			e.Kind, e.Err = Unreachable, Error{fmt.Errorf("the service is refused with status %d", cause.Status), syscall.ECONNREFUSED}
		}
	default:
		e.Kind = Alternate
	}
	id.Handle(e)
}

// with calls f if the ID has a connection.
func (id *ID) with(f func(*ibcm.Conn) error) error {
	if id.state != connecting {
		return errState
	}
	return errno(f(id.Conn))
}

// Accept accepts the request that made this ID.
func (id *ID) Accept(local ibcm.End) error {
	if id.Datagram && local.QKey == 0 {
		local.QKey = id.QKey
	}
	return id.with(func(c *ibcm.Conn) error {
		c.AnswerLate = id.AnswerLate
		return c.Accept(local)
	})
}

// Reject refuses the request that made this ID, or the answer to its own.
func (id *ID) Reject(reason mad.RejectReason, private []byte) error {
	return id.with(func(c *ibcm.Conn) error { return c.Reject(reason, private) })
}

// Establish completes the connection after ConnectResponse.
func (id *ID) Establish() error { return id.with((*ibcm.Conn).Establish) }

// Confirm says that a message has arrived on an accepted connection. Established follows at once.
func (id *ID) Confirm() error { return id.with((*ibcm.Conn).Confirm) }

// Disconnect ends the connection, if it is established. Disconnected follows.
func (id *ID) Disconnect() error {
	return id.with(func(c *ibcm.Conn) error {
		_ = c.Disconnect() // as in Linux, it is no error that the connection is gone or never was
		return nil
	})
}
