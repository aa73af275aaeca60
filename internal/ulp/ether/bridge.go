package ether

import (
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/netqp"
)

// A Bridge forwards frames among its ports, each within its VLAN.
type Bridge struct {
	Clock *clock.Clock

	trunks []*Port
	vlans  map[VLAN]*segment
}

// A segment is a bridge's part of one VLAN.
type segment struct {
	ports    []*Port
	stations Table[*Port]
}

// A Port joins a bridge to a link or a station.
type Port struct {
	bridge *Bridge
	// A trunk carries every VLAN, with tags. Any other port carries one, without.
	trunk    bool
	vlan     VLAN
	transmit func(*netqp.Packet)
}

func (b *Bridge) segment(vlan VLAN) *segment {
	s := b.vlans[vlan]
	if s == nil {
		if s = new(segment); b.vlans == nil {
			b.vlans = map[VLAN]*segment{}
		}
		b.vlans[vlan] = s
	}
	return s
}

// Access adds a port of one VLAN. transmit is given the frames that leave by it.
func (b *Bridge) Access(vlan VLAN, transmit func(*netqp.Packet)) *Port {
	p, s := &Port{bridge: b, vlan: vlan, transmit: transmit}, b.segment(vlan)
	s.ports = append(s.ports, p)
	return p
}

// Trunk adds a port of all VLANs.
func (b *Bridge) Trunk(transmit func(*netqp.Packet)) *Port {
	p := &Port{bridge: b, trunk: true, transmit: transmit}
	b.trunks = append(b.trunks, p)
	return p
}

// Clear forgets where all stations are.
func (b *Bridge) Clear() {
	for _, s := range b.vlans {
		s.stations.Clear()
	}
}

// Remove takes an access port off its bridge.
func (p *Port) Remove() {
	s := p.bridge.segment(p.vlan)
	s.ports = slices.DeleteFunc(s.ports, func(other *Port) bool { return other == p })
	maps.DeleteFunc(s.stations.stations, func(_ MAC, seen sighting[*Port]) bool { return seen.where == p })
	p.transmit = nil
}

// Input takes a frame that has come in by the port.
func (p *Port) Input(packet *netqp.Packet) {
	vlan, ok := Untag(packet)
	if !ok || p.transmit == nil || !p.trunk && vlan != 0 || Frame(packet.Data).Source().IsGroup() {
		packet.Free()
		return
	}
	if !p.trunk {
		vlan = p.vlan
	}
	s, f, now := p.bridge.segment(vlan), Frame(packet.Data), p.bridge.Clock.Now()
	if f.IsTopologyChange() {
		s.stations.Clear()
	}
	s.stations.Learn(f.Source(), p, now)
	switch out, known := s.stations.Find(f.Destination(), now); {
	case !known:
		p.flood(s, vlan, packet)
	case out != p:
		out.output(vlan, packet)
	default:
		packet.Free()
	}
}

func (p *Port) flood(s *segment, vlan VLAN, packet *netqp.Packet) {
	for _, ports := range [][]*Port{s.ports, p.bridge.trunks} {
		for _, out := range ports {
			if out != p {
				out.output(vlan, netqp.PacketOf(packet.Data))
			}
		}
	}
	packet.Free()
}

func (p *Port) output(vlan VLAN, packet *netqp.Packet) {
	if p.trunk {
		Tag(packet, vlan)
	}
	p.transmit(packet)
}

// Announce tells what lies beyond an access port of each station that the bridge has on its other ports.
func (p *Port) Announce() {
	stations := p.bridge.segment(p.vlan).stations.stations
	for _, m := range slices.SortedFunc(maps.Keys(stations), func(a, b MAC) int { return slices.Compare(a[:], b[:]) }) {
		if seen := stations[m]; seen.where != p && p.bridge.Clock.Now()-seen.when <= ageingTime {
			p.transmit(Announcement(m))
		}
	}
}
