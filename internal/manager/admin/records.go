package admin

import (
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
)

// The first components of most records. The first is always a LID.
const (
	byLID uint64 = 1 << iota
	bySecond
	byThird
	byFourth
)

func (a *Admin) findNodes(q *query) {
	var want mad.NodeRecord
	q.decode(&want, byLID)
	q.answerFromEnds(want.LID, func(p *subnet.Port) {
		r := mad.NodeRecord{LID: p.LID, Info: p.Node.Info, Description: mad.MakeNodeDescription(p.Node.Description)}
		r.Info.PortGUID, r.Info.LocalPortNum = p.GUID, p.Number
		q.offer(&r)
	})
}

const (
	portCapabilities uint64 = 1 << 7
	// portLateFields is the first component after a byte that was once reserved, and is now four fields.
	portLateFields = 52
	// anyCapabilities, in the modifier, asks for ports that have at least the capabilities given.
	anyCapabilities = 1 << 31
)

func (a *Admin) findPorts(q *query) {
	var want mad.PortInfoRecord
	mad.Decode(q.request.Data(), &want)
	mask := q.mask&(1<<(portLateFields-1)-1)&^(byLID|byThird) | q.mask>>portLateFields<<(portLateFields+3)
	var needed uint32
	if q.has(portCapabilities) && q.request.Modifier()&anyCapabilities != 0 {
		needed, mask = want.Info.CapabilityMask, mask&^portCapabilities
	}
	q.filter = mad.NewFilter(&want, mask)
	q.answerFromEnds(want.LID, func(end *subnet.Port) {
		for p := range end.Ports {
			r := mad.PortInfoRecord{LID: end.LID, Port: p.Number, Info: p.Info}
			if !q.trusted {
				r.Info.MKey = 0
			}
			if r.Info.CapabilityMask&needed == needed {
				q.offer(&r)
			}
		}
	})
}

func (a *Admin) findLinks(q *query) {
	var want mad.LinkRecord
	q.decode(&want, byLID|byFourth)
	q.answerFromEnds(want.FromLID, func(end *subnet.Port) {
		for p := range end.Ports {
			if p.Linked() && q.sees(p.Peer.End()) && (!q.has(byFourth) || a.Net.ByLID(want.ToLID) == p.Peer.End()) {
				q.offer(&mad.LinkRecord{FromLID: end.LID, FromPort: p.Number, ToPort: p.Peer.Number, ToLID: p.Peer.End().LID})
			}
		}
	})
}

func (a *Admin) findSwitches(q *query) {
	var want mad.SwitchInfoRecord
	q.decode(&want, byLID)
	q.answerFromEnds(want.LID, func(p *subnet.Port) {
		if sw := p.Node.Switch; sw != nil {
			q.offer(&mad.SwitchInfoRecord{LID: p.LID, Info: sw.Info})
		}
	})
}

func (a *Admin) findManagers(q *query) {
	q.decode(new(mad.SMInfoRecord), 0)
	for _, r := range a.Manager.Managers() {
		if !q.trusted {
			r.Info.SMKey = 0
		}
		if p := a.Net.ByLID(r.LID); p != nil && q.sees(p) {
			q.offer(&r)
		}
	}
	q.answer()
}

func (a *Admin) findLinearBlocks(q *query) {
	var want mad.LFTRecord
	q.decode(&want, byLID)
	q.answerFromEnds(want.LID, func(p *subnet.Port) {
		if p.Node.Switch == nil {
			return
		}
		for block, rest := 0, p.Node.Switch.Linear; len(rest) > 0; block++ {
			r := mad.LFTRecord{LID: p.LID, Block: uint16(block)}
			n := copy(r.Table[:], rest)
			for i := n; i < len(r.Table); i++ {
				r.Table[i] = mad.NoPort
			}
			rest = rest[n:]
			q.offer(&r)
		}
	})
}

func (a *Admin) findMulticastBlocks(q *query) {
	var want mad.MFTRecord
	q.decode(&want, byLID)
	q.answerFromEnds(want.LID, func(p *subnet.Port) {
		if p.Node.Switch != nil {
			offerMulticastBlocks(q, p)
		}
	})
}

func offerMulticastBlocks(q *query, zero *subnet.Port) {
	sw := zero.Node.Switch
	for block := range sw.MulticastBlocks() {
		for position := range zero.Node.MulticastPositions() {
			q.offer(&mad.MFTRecord{LID: zero.LID, Position: uint8(position), Block: uint16(block), Table: sw.MulticastBlock(block, position)})
		}
	}
}
