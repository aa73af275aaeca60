package cm

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/sa"
	"github.com/softib/softib/verbs"
)

// FindPath asks the subnet administrator for the path from qp's port, in its partition, to a GID.
func FindPath(ctx context.Context, qp *verbs.QP, to verbs.GID) (verbs.Path, error) {
	at, inner := host.Inside(qp.PD().Device()), host.Inside(qp)
	at.Fabric.Enter()
	defer at.Fabric.Leave()
	_, port, err := portOf(at, inner.Port)
	if err != nil {
		return verbs.Path{}, err
	}
	route, err := findPath(ctx, at, port, sa.PathQuery{DGID: wire.GID(to), PKey: partition(inner, port)})
	if err != nil {
		return verbs.Path{}, err
	}
	return publicPath(&route), nil
}

func partition(qp *host.QP, port *ibcm.Port) wire.PKey {
	return port.PKey(int(qp.Query().Path.PKeyIndex)) | ^wire.DefaultPKey.Base()
}

func findPath(ctx context.Context, at *host.Attachment, from *ibcm.Port, q sa.PathQuery) (route ibcm.Route, err error) {
	var answered fabric.Signal
	query := from.FindPath(q, 0, func(r ibcm.Route, failure error) {
		route, err = r, failure
		answered.Wake()
	})
	defer query.Cancel()
	if stopped := at.Await(ctx, &at.Scope, &answered, func() bool { return route.Port != nil || err != nil }); stopped != nil {
		return route, stopped
	}
	return route, err
}

func publicPath(r *ibcm.Route) verbs.Path {
	return verbs.Path{
		Port: r.Port.Number, DLID: uint16(r.DLID), SL: uint8(r.SL), MTU: r.MTU.Bytes(),
		Global: r.Global(), DGID: verbs.GID(r.DGID), HopLimit: r.HopLimit, TrafficClass: r.TrafficClass, FlowLabel: r.FlowLabel,
	}
}

var errNotUD = errors.New("the queue pair is not of type UD")

// Lookup asks a listener on "udp" where to send datagrams from a UD queue pair. It also returns
// the private data of the answer. The caller owns the address handle.
func Lookup(ctx context.Context, qp *verbs.QP, address string, p Params) (to verbs.Destination, private []byte, err error) {
	c := &Conn{at: host.Inside(qp.PD().Device()), network: "udp", qp: host.Inside(qp)}
	c.at.Fabric.Do(func() {
		switch {
		case c.qp.Scope.Closed():
			err = verbs.ErrClosed
		case c.qp.Type() != adapter.UD:
			err = errNotUD
		default:
			err = c.dial(ctx, address, p)
			_ = c.scope.Close() // it may be closed already
		}
	})
	if err == nil {
		to.QPN, to.QKey = uint32(c.id.Conn.Remote.QPN), c.id.Conn.Remote.QKey
		to.AH, err = qp.PD().CreateAH(publicPath(&c.id.Route))
	}
	if err != nil {
		return verbs.Destination{}, nil, fmt.Errorf("looking up %s: %w", address, err)
	}
	return to, c.private, nil
}

// JoinOptions say how to join a group. The zero value is a full member, who creates the group if need be.
type JoinOptions struct {
	// SendOnly joins without receiving.
	SendOnly bool
	// Existing fails if there is no such group, and takes it whatever its Q_Key.
	Existing bool
}

// A Group is a queue pair's membership of a multicast group. The port joins again by itself
// when its link returns or the subnet manager changes.
type Group struct {
	at      *host.Attachment
	scope   host.Scope
	changed fabric.Signal
	path    verbs.Path
	qkey    uint32
	failure error
}

// Join makes a UD queue pair a member of a group, which is named by an IP multicast address as in
// rdma_cm, or by its GID in brackets. A new group has the queue pair's partition and Q_Key.
func Join(ctx context.Context, qp *verbs.QP, group string, o JoinOptions) (*Group, error) {
	g := &Group{at: host.Inside(qp.PD().Device())}
	g.at.Fabric.Enter()
	defer g.at.Fabric.Leave()
	if err := g.join(ctx, host.Inside(qp), group, o); err != nil {
		_ = g.scope.Close() // it may be closed already
		return nil, fmt.Errorf("joining %s: %w", group, err)
	}
	return g, nil
}

func parseGroup(text string, pkey wire.PKey) (wire.GID, error) {
	var a cma.Addr
	if n := len(text); n > 2 && text[0] == '[' && text[n-1] == ']' {
		text, a.Native = text[1:n-1], true
	}
	if a.IP, _ = netip.ParseAddr(text); !a.IP.IsMulticast() || a.Native && !a.IP.Is6() {
		return wire.GID{}, errors.New("a group is an IP multicast address, or a multicast GID in brackets")
	}
	return cma.GroupName(a, cma.SpaceUDP, pkey), nil
}

func (g *Group) join(ctx context.Context, qp *host.QP, name string, o JoinOptions) error {
	_, port, err := portOf(g.at, qp.Port)
	switch {
	case err != nil:
		return err
	case qp.Scope.Closed():
		return verbs.ErrClosed
	case qp.Type() != adapter.UD:
		return errNotUD
	}
	want := ibcm.JoinRequest{PKey: partition(qp, port), State: mad.JoinFull, Create: !o.Existing, QKey: qp.QKey}
	if want.MGID, err = parseGroup(name, want.PKey); err != nil {
		return err
	}
	switch {
	case o.SendOnly && o.Existing:
		want.State = mad.JoinSendOnly
	case o.SendOnly:
		want.State = mad.JoinSendOnlyFull
	default:
		if err := qp.Attach(want.MGID, 0); err != nil {
			return err
		}
	}
	membership := port.Join(want, g.onJoin)
	g.scope.Open(&qp.Scope, func() {
		if membership.Leave(); !o.SendOnly {
			_ = qp.Detach(want.MGID) // another Group for the same name may have done so
		}
		g.changed.Wake()
	})
	if err := g.at.Await(ctx, &g.scope, &g.changed, func() bool { return g.path.Port != 0 || g.failure != nil }); err != nil {
		return err
	}
	return g.failure
}

func (g *Group) onJoin(m *ibcm.Membership, err error) {
	if g.failure = err; err == nil {
		g.path, g.qkey = publicPath(&m.Route), m.QKey
	}
	g.changed.Wake()
}

// MulticastQPN is the queue pair number in the Destination of a datagram to a group.
const MulticastQPN = uint32(wire.MulticastQPN)

// Path returns the path and the Q_Key for sending to the group. Its DLID can change when the port joins again.
func (g *Group) Path() (path verbs.Path, qkey uint32) {
	g.at.Fabric.Do(func() { path, qkey = g.path, g.qkey })
	return path, qkey
}

// Close leaves the group.
func (g *Group) Close() error {
	g.at.Fabric.Enter()
	defer g.at.Fabric.Leave()
	return g.scope.Close()
}
