package snapshot

import (
	"errors"
	"fmt"
	"time"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/manager/transport"
)

// Where forwarding tables are read.
const (
	// FromManager takes one request for each switch, and gives the tables as the manager believes them to be.
	FromManager = "manager"
	// FromSwitches takes one SMP for each 64 LIDs of each switch.
	FromSwitches = "switches"
	NoTables     = "none"
)

// Options say how a snapshot is taken.
type Options struct {
	// Window is the most requests that are under way at a time. It is at least 1.
	Window int
	Tables string
	MKey   uint64
	// Progress is told of each stage as it begins.
	Progress func(stage string)
}

// A Result is a snapshot, and how many requests it took.
type Result struct {
	dump.Snapshot
	Requests int
}

type collector struct {
	*queue
	Options
	start  clock.Time
	home   *port
	nodes  []*node
	byGUID map[wire.GUID]*node
	// wholeSubnet says that every node and port answered during discovery.
	wholeSubnet bool
	managers    []dump.Manager
	refusals    map[modelAttribute]int
	answers     map[modelAttribute]bool
}

// Take reads the subnet of a port, and then calls done. Now is the time of day.
func Take(port transport.Port, now time.Time, opts Options, done func(*Result, error)) {
	c := &collector{
		queue: newQueue(port, opts.Window), Options: opts, start: port.Clock().Now(), byGUID: map[wire.GUID]*node{},
		managers: []dump.Manager{}, refusals: map[modelAttribute]int{}, answers: map[modelAttribute]bool{},
	}
	c.Progress("Finding the nodes")
	c.discover()
	c.run(func() {
		c.wholeSubnet = len(c.problems) == 0
		if err := c.checkHome(); err != nil {
			done(nil, err)
			return
		}
		c.Progress(fmt.Sprintf("Reading the counters of %d nodes", len(c.nodes)))
		c.readDetails()
		c.run(func() {
			c.Progress("Reading the forwarding tables")
			c.readTables()
			c.run(func() { done(c.result(now), nil) })
		})
	})
}

func (c *collector) checkHome() error {
	switch {
	case c.home == nil || !c.home.known:
		return errors.New("the local port does not answer: if the subnet has an M_Key, give it with --m-key-file")
	case c.home.number != 0 && c.home.info.State <= mad.PortDown:
		return errors.New("the local port's link is down: check its cable, or choose another with --device and --port")
	case len(c.nodes) == 1 && c.home.number != 0:
		return errors.New("the node at the other end of the local port does not answer: if the subnet has an M_Key, give it with --m-key-file")
	case !c.isRouted(c.home):
		c.note("counters", "any port, since no subnet manager has made the local port active")
	}
	return nil
}

func (c *collector) result(taken time.Time) *Result {
	r := &Result{dump.Snapshot{Taken: taken, Managers: c.managers}, c.sent}
	if !c.wholeSubnet && len(c.managers) == 0 {
		r.Managers = nil // there may be one in the part that was not reached
	}
	for counter := range storedCounters {
		r.Counters = append(r.Counters, counter.String())
	}
	for _, p := range c.problems {
		r.Problems = append(r.Problems, p.String())
	}
	for _, n := range c.nodes {
		out := dump.SnapshotNode{
			Kind: plan.Kind(n.info.NodeType).String(), GUID: n.info.NodeGUID, SystemGUID: n.info.SystemImageGUID, Description: n.description,
			VendorID: n.info.VendorID, DeviceID: n.info.DeviceID, Firmware: n.firmware, Board: n.board,
			PortCount: int(n.info.NumPorts), EnhancedPort0: n.switchInfo.EnhancedPort0, Table: n.table,
		}
		for i := range n.ports {
			if p := &n.ports[i]; p.known || p.reached || p.peer != nil {
				out.Ports = append(out.Ports, p.stored())
			}
		}
		if r.Nodes = append(r.Nodes, out); n.table != nil {
			r.Tables = c.Tables
		}
	}
	return r
}

func (p *port) stored() dump.SnapshotPort {
	out := dump.SnapshotPort{Number: int(p.number), Counters: p.counters, ReadAfter: p.readAfter}
	for len(out.Counters) > 0 && out.Counters[len(out.Counters)-1] == 0 {
		out.Counters = out.Counters[:len(out.Counters)-1]
	}
	if p.reached {
		out.GUID, out.LID, out.LMC = p.guid, int(p.info.LID), p.info.LMC
	}
	if p.known && p.number != 0 {
		out.State = dump.StateOf(int(p.info.State), int(p.info.PhysState))
	}
	if p.ownsCable() {
		out.Peer, out.PeerPort = p.peer.node.info.NodeGUID, int(p.peer.number)
		if rate := p.rate(); rate.Valid() {
			if out.Rate = rate; p.best().Gbps() > rate.Gbps() {
				out.Best = p.best()
			}
		}
	}
	return out
}

// ownsCable picks the end of each cable at which it is stored: one whose PortInfo is known.
func (p *port) ownsCable() bool {
	switch q := p.peer; {
	case q == nil:
		return false
	case p.known != q.known:
		return p.known
	case p.node != q.node:
		return p.node.info.NodeGUID < q.node.info.NodeGUID
	default:
		return p.number < q.number
	}
}

// validInfo returns PortInfo without the fields of speed that the port's capabilities leave undefined.
func (p *port) validInfo() mad.PortInfo {
	info, end := p.info, &p.end().info
	if end.CapabilityMask&mad.CapExtendedSpeeds == 0 {
		info.LinkSpeedExtActive, info.LinkSpeedExtSupported = 0, 0
	}
	if end.CapabilityMask&mad.CapCapabilityMask2 == 0 || end.CapabilityMask2&mad.Cap2ExtendedSpeeds2 == 0 {
		info.LinkSpeedExt2Active, info.LinkSpeedExt2Supported = 0, 0
	}
	return info
}

func (p *port) rate() ib.Rate {
	info := p.validInfo()
	rate := info.Rate()
	if p.fdr10 {
		rate.Speed = ib.FDR10
	}
	return rate
}

// best returns the fastest rate that both ends support.
func (p *port) best() ib.Rate {
	a, b := p.validInfo(), p.peer.validInfo()
	both := mad.PortInfo{
		LinkSpeedActive: a.LinkSpeedSupported & b.LinkSpeedSupported, LinkSpeedExtActive: a.LinkSpeedExtSupported & b.LinkSpeedExtSupported,
		LinkSpeedExt2Active: a.LinkSpeedExt2Supported & b.LinkSpeedExt2Supported,
	}
	best := ib.Rate{Speed: max(both.Rate().Speed, p.rate().Speed)}
	for _, width := range [...]ib.Width{1, 2, 4, 8, 12} {
		if a.LinkWidthSupported&b.LinkWidthSupported&mad.WidthBit(width) != 0 {
			best.Width = width
		}
	}
	return best
}
