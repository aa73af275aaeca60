package manager

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/subnet"
)

const (
	pkeysPerBlock = len(mad.PKeyTable{})
	guidsPerBlock = len(mad.GUIDInfo{})
)

// enforces reports whether a switch's port p is to check the P_Keys of the end port behind it.
func (s *sweep) enforces(p *subnet.Port) bool {
	return !p.IsEnd() && p.Peer.IsEnd() && p.PKeyCapacity() > 0 && !s.partitions.Open()
}

// readKeys learns the P_Key tables that are not known, so that keys in use keep their index.
func (s *sweep) readKeys(b *batch) {
	s.listPending()
	each(b, s.pending, func(p *subnet.Port) {
		if p.PKeys != nil || !p.IsEnd() && !s.enforces(p) {
			return
		}
		keys, left := []wire.PKey{}, (p.PKeyCapacity()+pkeysPerBlock-1)/pkeysPerBlock
		for block := range left {
			b.get(p, mad.AttrPKeyTable, p.PKeyModifier(block), func(data []byte) {
				if data == nil {
					s.trouble(p)
					return
				}
				var table mad.PKeyTable
				mad.Decode(data, &table)
				keys = overlay(keys, block*pkeysPerBlock, policy.TrimZeros(table[:]))
				if left--; left == 0 {
					p.PKeys = keys
				}
			})
		}
	})
}

// overlay writes values into table from start on, and makes it longer if it must.
func overlay[T any](table []T, start int, values []T) []T {
	if len(values) > 0 {
		table = append(table, make([]T, max(start+len(values)-len(table), 0))...)
		copy(table[start:], values)
	}
	return table
}

// writeEndKeys gives end ports their P_Keys and their alias GUIDs.
func (s *sweep) writeEndKeys(b *batch) {
	each(b, s.pending, func(p *subnet.Port) {
		if !p.IsEnd() || p.PKeys == nil {
			return
		}
		member := policy.MemberAt(s.net, p)
		member.Aliases = s.aliases.Of(p.GUID)
		table, left := s.partitions.Table(member, p.PKeys, p.PKeyCapacity())
		if left > 0 {
			s.warn("%v has room for %d P_Keys, so it lacks %d of its partitions", p, p.PKeyCapacity(), left)
		}
		s.writeKeys(b, p, table)
		s.writeAliases(b, p, s.check(p))
	})
}

// writeSwitchKeys gives each port that enforces partitions the keys of the end port behind it.
func (s *sweep) writeSwitchKeys(b *batch) {
	each(b, s.pending, func(p *subnet.Port) {
		if !s.enforces(p) || p.PKeys == nil {
			return
		}
		table := slices.DeleteFunc(slices.Clone(p.Peer.PKeys), func(k wire.PKey) bool { return k == 0 })
		if len(table) > p.PKeyCapacity() {
			s.warn("%v can enforce only %d of the %d P_Keys of %v", p, p.PKeyCapacity(), len(table), p.Peer)
			table = table[:p.PKeyCapacity()]
		}
		if p.Peer.PKeys == nil {
			s.trouble(p)
			return
		}
		s.writeKeys(b, p, table)
	})
}

func (s *sweep) writeKeys(b *batch, p *subnet.Port, table []wire.PKey) {
	old := p.PKeys
	p.PKeys = table
	for first := 0; first < max(len(old), len(table)); first += pkeysPerBlock {
		var have, want mad.PKeyTable
		copy(have[:], old[min(first, len(old)):])
		copy(want[:], table[min(first, len(table)):])
		if have == want {
			continue
		}
		b.set(p, mad.AttrPKeyTable, p.PKeyModifier(first/pkeysPerBlock), &want, func(data []byte) {
			if data == nil {
				p.PKeys = nil
				s.trouble(p)
			}
		})
	}
}

// writeAliases sends the blocks of an end port's GUID table that differ from what it should hold.
func (m *Manager) writeAliases(b *batch, p *subnet.Port, check func([]byte)) {
	aliases := m.aliases.Of(p.GUID)
	if room := max(int(p.Info.GUIDCap)-1, 0); len(aliases) > room {
		m.warn("%v has room for %d alias GUIDs, and not for %d", p, room, len(aliases))
		aliases = aliases[:room]
	}
	if len(aliases)+len(p.Aliases) == 0 {
		return
	}
	old, table := append([]wire.GUID{p.GUID}, p.Aliases...), append([]wire.GUID{p.GUID}, aliases...)
	p.Aliases = table[1:]
	for first := 0; first < max(len(old), len(table)); first += guidsPerBlock {
		var have, want mad.GUIDInfo
		copy(have[:], old[min(first, len(old)):])
		copy(want[:], table[min(first, len(table)):])
		if have == want && p.Settled != 0 {
			continue
		}
		b.set(p, mad.AttrGUIDInfo, uint32(first/guidsPerBlock), &want, func(data []byte) {
			if check(data); data == nil {
				p.Aliases, p.Settled = old[1:], 0
			}
		})
	}
}

// straight maps each service level to the lane of its number, as routes on several lanes need.
var straight = mad.SLToVLTable{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 7}

// writeLanes sends the SL-to-VL and arbitration tables, once the ports know their lanes.
func (s *sweep) writeLanes(b *batch) {
	each(b, s.pending, func(p *subnet.Port) {
		tables, lanes := s.policy.QoS.For(p.Node.Info.NodeType, p.Number), mad.VLCount(p.Info.OperationalVLs)
		mapping, low := tables.SLToVL, tables.Low
		if s.net.RouteSL != nil && p.Number != 0 {
			if mapping != nil && *mapping != straight {
				s.warn("the routes need %d lanes to avoid credit loops, so the SL-to-VL tables of the QoS settings are not used", s.routes.Lanes)
			}
			mapping, low = &straight, servingLanes(low, s.routes.Lanes)
		}
		if mapping != nil && p.HasSLToVL() {
			s.writeMapping(b, p, policy.Fit(*mapping, lanes))
		}
		s.writeArbitration(b, p, mad.VLArbitrationLow, low, int(p.Info.VLArbitrationLowCap))
		s.writeArbitration(b, p, mad.VLArbitrationHigh, tables.High, int(p.Info.VLArbitrationHighCap))
	})
}

// servingLanes adds a turn to an arbitration table for each of the first n virtual lanes that has none.
// Routes on such a lane would carry nothing. Nil stays nil, because a port's own table serves all lanes.
func servingLanes(weights []mad.VLWeight, n int) []mad.VLWeight {
	const defaultWeight = 64
	for vl := range wire.VL(n) {
		if weights != nil && !slices.ContainsFunc(weights, func(w mad.VLWeight) bool { return w.VL == vl && w.Weight != 0 }) {
			weights = append(slices.Clip(weights), mad.VLWeight{VL: vl, Weight: defaultWeight})
		}
	}
	return weights
}

func (s *sweep) writeMapping(b *batch, p *subnet.Port, table mad.SLToVLTable) {
	switch sw := p.Node.Switch; {
	case sw == nil:
		b.set(p, mad.AttrSLToVLTable, 0, &table, s.check(p))
	case sw.Info.OptimizedSLToVLMapping&1 != 0:
		b.set(p, mad.AttrSLToVLTable, mad.SLToVLModifier(0, int(p.Number))|mad.SLToVLAllInputs, &table, s.check(p))
	default:
		for in := range p.Node.Ports {
			b.set(p, mad.AttrSLToVLTable, mad.SLToVLModifier(in, int(p.Number)), &table, s.check(p))
		}
	}
}

// writeArbitration sends one arbitration table, fitted to the lanes that the port runs.
func (s *sweep) writeArbitration(b *batch, p *subnet.Port, firstBlock int, weights []mad.VLWeight, capacity int) {
	if weights == nil {
		return
	}
	weights = s.policy.QoS.FitWeights(weights, mad.VLCount(p.Info.OperationalVLs))
	weights = weights[:min(len(weights), capacity)]
	for block := 0; block*len(mad.VLArbitrationTable{}) < capacity; block++ {
		var table mad.VLArbitrationTable
		weights = weights[copy(table[:], weights):]
		b.set(p, mad.AttrVLArbitrationTable, mad.VLArbitrationModifier(int(p.Number), firstBlock+block), &table, s.check(p))
	}
}

// writeBKeys guards the baseboard agents. These are on QP1, and so need active ports. A node
// that has no such agent is no problem.
func (s *sweep) writeBKeys(b *batch) {
	key := s.policy.BKey
	if key.Value == 0 {
		return
	}
	each(b, s.pending, func(p *subnet.Port) {
		if !p.IsEnd() {
			return
		}
		request := mad.New(mad.ClassBaseboard, mad.MethodSet, mad.AttrBKeyInfo, 0)
		request.SetKey(key.Value)
		mad.Encode(request.Data(), &mad.BKeyInfo{BKey: key.Value, Protect: key.Protection > 0, LeasePeriod: key.Lease})
		release := b.hold()
		if s.port.NewCall(func(mad.MAD) { release() }).Start(s.net.AddressOf(p), request, s.opts.Timeout, s.opts.Retries) != nil {
			b.flying--
		}
	})
}
