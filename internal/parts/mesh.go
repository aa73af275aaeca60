package parts

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
)

const (
	defaultTimeout = 10 * time.Second
	// maxHandshakes bounds the connections that have not yet proved the secret.
	maxHandshakes = 2 * MaxParts
	firstRedial   = 20 * time.Millisecond
	lastRedial    = 2 * time.Second
)

// A Config describes one part. Parts are counted from 0.
type Config struct {
	Part int
	// Peers has the address of each part, and Listen the one at which this part listens.
	Peers  []string
	Listen string
	Secret []byte
	// Fabric is a digest of the fabric file, and Owners is the result of Split.
	Fabric string
	Owners []int
	// Timeout, unless 0, replaces the ten seconds for which a peer may be silent.
	Timeout time.Duration
	Log     *slog.Logger
	// Joined, if set, is called with the fabric locked each time a part becomes connected.
	Joined func()
}

// A Mesh is one part's connections to the others. As a net.Listener, it yields their
// control connections.
type Mesh struct {
	Config
	fabric   *fabric.Fabric
	tls      *tls.Config
	listener net.Listener
	peers    []*peer
	activity activity
	control  chan net.Conn

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// A peer is another part.
type peer struct {
	mesh *Mesh
	// standIns has one for each cable to the part, by the cable's number.
	standIns map[int]*standIn
	// redial asks for a dial now.
	redial chan struct{}
	// trunk is guarded by the fabric's lock, and is nil while the part is away.
	trunk *trunk
}

// Join turns off the nodes of f that belong to other parts, and starts to look for those parts.
func Join(f *fabric.Fabric, c Config) (*Mesh, error) {
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	m := &Mesh{Config: c, fabric: f, control: make(chan net.Conn)}
	var err error
	if m.tls, err = newTLSConfig(c.Secret); err != nil {
		return nil, err
	}
	if m.listener, err = net.Listen("tcp", c.Listen); err != nil {
		return nil, fmt.Errorf("%w; is part %d already running? --peers chooses the addresses", err, c.Part+1)
	}
	for range c.Peers {
		m.peers = append(m.peers, &peer{mesh: m, standIns: map[int]*standIn{}, redial: make(chan struct{}, 1)})
	}
	f.Do(m.cutCables)
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.running.Go(m.listen)
	for part := range c.Part {
		m.running.Go(func() { m.keepTrunk(part) })
	}
	return m, nil
}

func (m *Mesh) cutCables() {
	f := m.fabric
	f.Remote = m
	for i, n := range f.Nodes {
		if m.Owners[i] != m.Part {
			n.Common().SetPower(false)
		}
	}
	for i, l := range f.Topology.Links {
		m.Cut(i, &f.Port(l.A).Port, m.Owners[l.A.Node], m.Owners[l.B.Node])
	}
}

// Cut is told of each new cable: the number that all parts know it by, one end, its part, and that of
// the other end. A cable of the fabric file has its position there. It needs the fabric's lock.
func (m *Mesh) Cut(number int, end *link.Port, part, otherPart int) {
	if part == m.Part {
		end, part, otherPart = end.Peer(), otherPart, part
	}
	if otherPart != m.Part || part == m.Part {
		return
	}
	p := m.peers[part]
	p.standIns[number] = newStandIn(p, number, end)
	p.standIns[number].sync()
}

// Uncut is told of a cable that has been taken away. It needs the fabric's lock.
func (m *Mesh) Uncut(c *link.Cable) {
	for _, p := range m.peers {
		for _, s := range p.standIns {
			if s.carries == c {
				s.reset()
				s.carries = nil
			}
		}
	}
}

func (m *Mesh) hello(to int, trunk bool) hello {
	return hello{Version: protocolVersion, Fabric: m.Fabric, Parts: len(m.Peers), Part: m.Part, To: to, Trunk: trunk}
}

func (m *Mesh) listen() {
	handshakes := make(chan struct{}, maxHandshakes)
	for m.ctx.Err() == nil {
		conn, err := m.listener.Accept()
		if err != nil {
			m.pause(firstRedial, nil) // out of descriptors, or closed
			continue
		}
		select {
		case handshakes <- struct{}{}:
			m.running.Go(func() { m.admit(tls.Server(&socket{Conn: conn}, m.tls), func() { <-handshakes }) })
		default:
			conn.Close()
		}
	}
}

func (m *Mesh) admit(conn *tls.Conn, handshakeDone func()) {
	theirs, err := handshake(m.ctx, conn, m.hello(anyPart, false), m.Timeout)
	handshakeDone()
	switch {
	case err != nil:
		if m.ctx.Err() == nil {
			m.Log.Warn("refused a connection", "from", conn.RemoteAddr(), "cause", err)
		}
	case theirs.Trunk:
		m.serveTrunk(theirs.Part, conn)
	default:
		select {
		case m.peers[theirs.Part].redial <- struct{}{}:
		default:
		}
		select {
		case m.control <- conn:
		case <-m.ctx.Done():
			conn.Close()
		}
	}
}

func (m *Mesh) dial(ctx context.Context, part int, trunk bool) (*tls.Conn, error) {
	raw, err := (&net.Dialer{Timeout: m.Timeout}).DialContext(ctx, "tcp", m.Peers[part])
	if err == nil {
		conn := tls.Client(&socket{Conn: raw}, m.tls)
		if _, err = handshake(ctx, conn, m.hello(part, trunk), m.Timeout); err == nil {
			return conn, nil
		}
	}
	return nil, fmt.Errorf("part %d at %s: %w", part+1, m.Peers[part], err)
}

// Dial opens a control connection to another part.
func (m *Mesh) Dial(ctx context.Context, part int) (net.Conn, error) {
	conn, err := m.dial(ctx, part, false)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// keepTrunk dials a part with a lower number whenever there is no trunk to it.
func (m *Mesh) keepTrunk(part int) {
	var reported MismatchError
	for wait := firstRedial; m.ctx.Err() == nil; wait = min(2*wait, lastRedial) {
		var mismatch MismatchError
		if conn, err := m.dial(m.ctx, part, true); err == nil {
			m.serveTrunk(part, conn)
			wait = firstRedial
		} else if errors.As(err, &mismatch) && mismatch != reported {
			m.Log.Warn("cannot join a part", "cause", err)
		}
		reported = mismatch
		m.pause(wait, m.peers[part].redial)
	}
}

func (m *Mesh) pause(span time.Duration, redial <-chan struct{}) {
	select {
	case <-time.After(span):
	case <-redial:
	case <-m.ctx.Done():
	}
}

// serveTrunk runs a trunk until it fails.
func (m *Mesh) serveTrunk(part int, conn *tls.Conn) {
	m.Log.Info("a part has joined", "part", part+1)
	err := runTrunk(m.ctx, m.fabric, m.peers[part], conn, m.Timeout)
	if m.ctx.Err() == nil && !errors.Is(err, errLeft) {
		m.Log.Warn("lost a part, so its cables are down", "part", part+1, "cause", err)
	}
}

// Connected reports whether there is a trunk to a part. It needs the fabric's lock.
func (m *Mesh) Connected(part int) bool {
	return m.peers[part].trunk != nil && m.peers[part].trunk.heard
}

// HasHeardAll reports whether the state of each cut cable's far end is known. It needs the fabric's lock.
func (m *Mesh) HasHeardAll() bool {
	for _, p := range m.peers {
		for _, s := range p.standIns {
			if s.carries != nil && s.farState == nil {
				return false
			}
		}
	}
	return true
}

// Machine returns the address of the machine that a part is connected from, unless that is
// this one. It needs the fabric's lock.
func (m *Mesh) Machine(part int) netip.Addr {
	t := m.peers[part].trunk
	if t == nil {
		return netip.Addr{}
	}
	ip := func(a net.Addr) netip.Addr { return a.(*net.TCPAddr).AddrPort().Addr().Unmap() }
	if far := ip(t.conn.RemoteAddr()); !far.IsLoopback() && far != ip(t.conn.LocalAddr()) {
		return far
	}
	return netip.Addr{}
}

// Management counts the port states and subnet management packets that the present trunks have
// sent and taken. When the sums over all parts agree, none is on its way. It needs the fabric's lock.
func (m *Mesh) Management() (sent, taken int) {
	for _, p := range m.peers {
		if p.trunk != nil {
			sent, taken = sent+p.trunk.sent, taken+p.trunk.taken
		}
	}
	return sent, taken
}

// Sync sends the other parts each change to a cut cable that did not change a port's state, such as
// a new rate limit. Otherwise the next heartbeat would send it. It needs the fabric's lock.
func (m *Mesh) Sync() {
	for _, p := range m.peers {
		p.sync()
	}
}

func (p *peer) sync() {
	for _, s := range p.standIns {
		s.sync()
	}
}

// Accept implements net.Listener.
func (m *Mesh) Accept() (net.Conn, error) {
	select {
	case conn := <-m.control:
		return conn, nil
	case <-m.ctx.Done():
		return nil, net.ErrClosed
	}
}

// Addr implements net.Listener.
func (m *Mesh) Addr() net.Addr { return m.listener.Addr() }

// Close leaves the fabric. It may be called more than once.
func (m *Mesh) Close() error {
	m.stop()
	m.listener.Close()
	m.running.Wait()
	return nil
}
