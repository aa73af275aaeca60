package agent

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A switch's tables are shorter than an adapter's, as in hardware.
const (
	switchPKeys = 64
	switchGUIDs = 1
)

func pKeyCapacity(p *node.Port) int {
	if p.Node.IsSwitch() {
		return switchPKeys
	}
	return node.PKeyCapacity
}

func guidCapacity(p *node.Port) int {
	if p.Node.IsSwitch() {
		return switchGUIDs
	}
	return node.GUIDCapacity
}

func (a *Agent) guidTable(p *node.Port, m mad.MAD) mad.Status {
	var block mad.GUIDInfo
	start := int(m.Modifier()) * len(block)
	if start >= guidCapacity(p) {
		return mad.StatusBadValue
	}
	if isSet(m) {
		mad.Decode(m.Data(), &block)
		if p.SetGUIDs(start, block[:min(len(block), guidCapacity(p)-start)]) {
			p.Announce(node.GUIDsChanged)
		}
	}
	for i := range block {
		block[i] = p.GUID(start + i)
	}
	mad.Encode(m.Data(), &block)
	return mad.StatusOK
}

// tablePort returns the port that a table belongs to, or nil. Only a switch looks at the number.
func (a *Agent) tablePort(in *node.Port, number uint32) *node.Port {
	if a.relay == nil {
		return in
	}
	return a.base.Port(int(number))
}

func (a *Agent) pKeyTable(in *node.Port, m mad.MAD) mad.Status {
	var block mad.PKeyTable
	p, start := a.tablePort(in, m.Modifier()>>16), int(uint16(m.Modifier()))*len(block)
	if p == nil || start >= pKeyCapacity(p) {
		return mad.StatusBadValue
	}
	for i := range block {
		block[i] = p.PKey(start + i)
	}
	if !isSet(m) {
		mad.Encode(m.Data(), &block)
		return mad.StatusOK
	}
	var want mad.PKeyTable
	if mad.Decode(m.Data(), &want); want != block {
		keys := want // only a change pays for the copy that escapes
		p.SetPKeys(start, keys[:])
		p.Announce(node.PKeysChanged)
	}
	return mad.StatusOK
}

func (a *Agent) laneTable(in *node.Port, m mad.MAD) mad.Status {
	modifier := m.Modifier()
	from, out := a.tablePort(in, modifier>>8&0xFF), a.tablePort(in, modifier&0xFF)
	if from == nil || out == nil {
		return mad.StatusBadValue
	}
	if isSet(m) {
		table, input := node.LaneMap(binary.BigEndian.Uint64(m.Data())), from.Number
		if modifier&mad.SLToVLAllInputs != 0 {
			input = node.AllInputs
		}
		out.SetLaneMap(input, table)
		if modifier&mad.SLToVLAllOutputs != 0 && a.relay != nil {
			for _, p := range a.base.Ports[1:] {
				p.SetLaneMap(input, table)
			}
		}
	}
	binary.BigEndian.PutUint64(blank(m), uint64(out.LaneMap(from.Number)))
	return mad.StatusOK
}

func (a *Agent) arbitrationTable(in *node.Port, m mad.MAD) mad.Status {
	p, which := a.tablePort(in, m.Modifier()&0xFFFF), m.Modifier()>>16
	if p == nil || which != mad.VLArbitrationLow && which != mad.VLArbitrationHigh {
		return mad.StatusBadValue
	}
	arbitration := p.Arbitration()
	table := &arbitration.Low
	if which == mad.VLArbitrationHigh {
		table = &arbitration.High
	}
	var block mad.VLArbitrationTable
	if isSet(m) {
		mad.Decode(m.Data(), &block)
		for i := range table {
			table[i] = link.Weight{VL: block[i].VL, Blocks: block[i].Weight}
		}
		p.SetArbitration(arbitration)
		clear(block[:])
	}
	for i, w := range table {
		block[i] = mad.VLWeight{VL: w.VL, Weight: w.Blocks}
	}
	mad.Encode(m.Data(), &block)
	return mad.StatusOK
}
