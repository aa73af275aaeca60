package snapshot

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/transport"
)

// A node is what has been read of one node.
type node struct {
	info        mad.NodeInfo
	description string
	switchInfo  mad.SwitchInfo
	// ports is indexed by port number.
	ports           []port
	firmware, board string
	table           []byte
}

// A port is what has been read of one port.
type port struct {
	node   *node
	number uint8
	// info is valid if known is set.
	info  mad.PortInfo
	known bool
	peer  *port
	fdr10 bool
	// An end port has a GUID, and the directed route by which it was reached.
	guid    wire.GUID
	path    []byte
	reached bool

	counters  []uint64
	readAfter int64
}

func (n *node) isSwitch() bool { return n.info.NodeType == mad.NodeSwitch }

// end returns the port that has the addresses: port 0 of a switch, or else p.
func (p *port) end() *port {
	if p.node.isSwitch() {
		return &p.node.ports[0]
	}
	return p
}

func (p *port) String() string {
	if p.node.info.NodeGUID == 0 {
		return "the local port"
	}
	return fmt.Sprintf("port %d of %v %q", p.number, p.node.info.NodeGUID, p.node.description)
}

// directed is where a directed-route SMP is sent.
var directed = &transport.Address{LID: wire.PermissiveLID}

func (c *collector) prepareSMP(m mad.MAD, path []byte, attr mad.AttrID, modifier uint32) *transport.Address {
	m.Init(mad.ClassSMDirected, mad.MethodGet, attr, modifier)
	m.SetKey(c.MKey)
	m.SetPath(path)
	return directed
}

// getSMP reads an attribute of subnet management from the node of p.
func (c *collector) getSMP(what string, p *port, attr mad.AttrID, modifier uint32, done func(data []byte)) {
	c.add(request{
		what: what, to: p, done: func(response mad.MAD) { done(response.Data()) },
		prepare: func(m mad.MAD) *transport.Address { return c.prepareSMP(m, p.end().path, attr, modifier) },
	})
}

// discover walks the subnet outward by directed routes, which need no manager.
func (c *collector) discover() {
	c.getSMP("NodeInfo", &port{node: new(node)}, mad.AttrNodeInfo, 0, func(data []byte) {
		if p := c.identify(data); p != nil {
			c.home = p.end()
			c.reach(p, nil)
		}
	})
}

// identify returns the port by which a request for NodeInfo came in. It returns nil if that cannot be so.
func (c *collector) identify(data []byte) *port {
	var info mad.NodeInfo
	mad.Decode(data, &info)
	n := c.byGUID[info.NodeGUID]
	if info.NodeGUID == 0 || info.NodeType < mad.NodeAdapter || info.NodeType > mad.NodeRouter || info.NumPorts == 0 ||
		info.LocalPortNum > info.NumPorts || info.LocalPortNum == 0 && info.NodeType != mad.NodeSwitch ||
		n != nil && (n.info.NumPorts != info.NumPorts || n.info.NodeType != info.NodeType) {
		return nil
	}
	if n == nil {
		n = &node{info: info, ports: make([]port, int(info.NumPorts)+1)}
		for i := range n.ports {
			n.ports[i].node, n.ports[i].number = n, uint8(i)
		}
		c.byGUID[info.NodeGUID], c.nodes = n, append(c.nodes, n)
	}
	p := &n.ports[info.LocalPortNum]
	p.end().guid = info.PortGUID
	return p
}

// reach reads the node of p, when its end port is first reached.
func (c *collector) reach(p *port, path []byte) {
	end, n := p.end(), p.node
	if end.reached {
		return
	}
	if end.reached, end.path = true, path; n.description == "" {
		c.getSMP("NodeDescription", end, mad.AttrNodeDescription, 0, func(data []byte) {
			var text mad.NodeDescription
			mad.Decode(data, &text)
			n.description = text.String()
		})
	}
	if !n.isSwitch() {
		c.readPort(p)
		return
	}
	c.getSMP("SwitchInfo", end, mad.AttrSwitchInfo, 0, func(data []byte) { mad.Decode(data, &n.switchInfo) })
	for i := range n.ports {
		c.readPort(&n.ports[i])
	}
}

func (c *collector) readPort(p *port) {
	c.getSMP("PortInfo", p, mad.AttrPortInfo, uint32(p.number)|mad.PortInfoExtendedSpeeds, func(data []byte) {
		mad.Decode(data, &p.info)
		// Only a switch passes an SMP on.
		if p.known = true; p.number != 0 && p.info.State > mad.PortDown && (p.node.isSwitch() || p == c.home) {
			c.probe(p)
		}
	})
}

// probe finds what is at the other end of a cable, unless that has been found from there.
func (c *collector) probe(p *port) {
	const what = "the node at the other end"
	if len(p.end().path) == mad.MaxHops {
		c.note(what, fmt.Sprintf("%v (a directed route has at most %d hops)", p, mad.MaxHops))
		return
	}
	path := append(slices.Clip(p.end().path), p.number)
	c.add(request{
		what: what, to: p, beyond: true,
		prepare: func(m mad.MAD) *transport.Address {
			if p.peer != nil {
				return nil
			}
			return c.prepareSMP(m, path, mad.AttrNodeInfo, 0)
		},
		done: func(response mad.MAD) {
			peer := c.identify(response.Data())
			if peer == nil || peer == p || peer.number == 0 || peer.peer != nil && peer.peer != p || p.peer != nil && p.peer != peer {
				c.note(what, fmt.Sprintf("%v (it has no GUID, or that of another node)", p))
				return
			}
			p.peer, peer.peer = peer, p
			c.reach(peer, path)
		},
	})
}
