package agent

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire/mad"
)

const (
	controlTableBlocks = 16
	timeStampUnit      = 1024 * clock.Nanosecond
)

// congestionSettings holds what the congestion control agent knows and the engine does not.
type congestionSettings struct {
	ccKey guard
	// common is a switch's last setting for all ports.
	common   mad.SwitchCongestionSetting
	triggers [16]uint8
	log      congestionLog
}

// manageCongestion is the congestion control agent.
func (a *Agent) manageCongestion(in *node.Port, d *node.Datagram) madport.Verdict {
	if a.congestion == nil {
		a.congestion = new(congestionSettings)
	}
	m, s := mad.MAD(d.Data), a.congestion
	if !s.ccKey.admits(&in.Env.Clock, m) {
		madport.Discard(in, d, why.ManagementKey, "a congestion control MAD has the wrong CC_Key")
		return madport.Consumed
	}
	ca, _ := a.base.Self.(*adapter.Adapter)
	status := mad.StatusOK
	switch attr := m.Attr(); {
	case attr == mad.AttrClassPortInfo && !isSet(m):
		status = classPortInfo(m, new(mad.ClassPortInfo))
	case attr == mad.AttrCongestionInfo && !isSet(m):
		var info mad.CongestionInfo
		if ca != nil {
			info.ControlTableCap = controlTableBlocks
		}
		mad.Encode(blank(m), &info)
	case attr == mad.AttrTimeStamp && !isSet(m):
		binary.BigEndian.PutUint32(blank(m), timeStamp(in.Now()))
	case attr == mad.AttrCongestionLog && !isSet(m):
		a.readCongestionLog(m)
	case attr == mad.AttrCongestionKeyInfo:
		status = s.ccKey.keyInfo(m)
	case attr == mad.AttrSwitchCongestionSetting && a.relay != nil:
		a.switchMarking(m)
	case attr == mad.AttrSwitchPortCongestionSetting && a.relay != nil:
		status = a.portMarking(m)
	case attr == mad.AttrCACongestionSetting && ca != nil:
		a.reactions(ca, m)
	case attr == mad.AttrCongestionControlTable && ca != nil:
		status = controlTable(ca, m)
	default:
		status = mad.StatusBadAttribute
	}
	return answer(m, status)
}

// switchMarking leaves out the settings for credit starvation, which no switch here does.
func (a *Agent) switchMarking(m mad.MAD) {
	common := &a.congestion.common
	var want mad.SwitchCongestionSetting
	if isSet(m) {
		mad.Decode(m.Data(), &want)
	}
	common.ControlMap = mad.ControlVictimMask | mad.ControlThreshold | mad.ControlMarkingRate
	common.VictimMask = mad.PortMask{}
	for _, p := range a.base.Ports[1:] {
		marking := p.Marking()
		if want.ControlMap&mad.ControlVictimMask != 0 {
			marking.Victim = want.VictimMask.Has(p.Number)
		}
		if want.ControlMap&mad.ControlThreshold != 0 {
			common.Threshold, common.PacketSize = want.Threshold, want.PacketSize
			marking.Threshold, marking.PacketSize = want.Threshold, want.PacketSize
		}
		if want.ControlMap&mad.ControlMarkingRate != 0 {
			common.MarkingRate, marking.Rate = want.MarkingRate, want.MarkingRate
		}
		if p.SetMarking(marking); marking.Victim {
			common.VictimMask.Add(p.Number)
		}
	}
	mad.Encode(blank(m), common)
}

func (a *Agent) portMarking(m mad.MAD) mad.Status {
	var want, have mad.SwitchPortCongestionSetting
	start := int(m.Modifier()) * len(want)
	if start >= len(a.base.Ports) {
		return mad.StatusBadValue
	}
	if isSet(m) {
		mad.Decode(m.Data(), &want)
	}
	for _, w := range want {
		if w.Valid && w.CreditStarvation {
			return mad.StatusBadValue
		}
	}
	for i, w := range want {
		p := a.base.Port(start + i)
		if p == nil || p.Number == 0 {
			continue
		}
		if w.Valid {
			p.SetMarking(link.Marking{Threshold: w.Threshold, PacketSize: w.PacketSize, Rate: w.MarkingRate, Victim: p.Marking().Victim})
		}
		marking, h := p.Marking(), &have[i]
		h.Valid, h.Threshold, h.PacketSize, h.MarkingRate = true, marking.Threshold, marking.PacketSize, marking.Rate
	}
	mad.Encode(blank(m), &have)
	return mad.StatusOK
}

func (a *Agent) reactions(ca *adapter.Adapter, m mad.MAD) {
	var setting mad.CACongestionSetting
	s, c := a.congestion, ca.Congestion()
	if isSet(m) {
		mad.Decode(m.Data(), &setting)
		c.ByLevel, c.Levels, c.Heard = setting.ByLevel, setting.ControlMap, a.heard
		for sl, e := range setting.Entries {
			if c.Levels>>sl&1 != 0 {
				c.Entries[sl], s.triggers[sl] = adapter.Reaction{Timer: e.Timer, Increase: e.Increase, Min: e.Min}, e.TriggerThreshold
			}
		}
		ca.SetCongestion(c)
	}
	setting.ByLevel, setting.ControlMap = c.ByLevel, c.Levels
	for sl, r := range c.Entries {
		e := &setting.Entries[sl]
		e.Timer, e.Increase, e.Min, e.TriggerThreshold = r.Timer, r.Increase, r.Min, s.triggers[sl]
	}
	mad.Encode(blank(m), &setting)
}

func controlTable(ca *adapter.Adapter, m mad.MAD) mad.Status {
	var block mad.CongestionControlTable
	c, start := ca.Congestion(), int(m.Modifier())*len(block.Entries)
	if m.Modifier() >= controlTableBlocks {
		return mad.StatusBadValue
	}
	if isSet(m) {
		if mad.Decode(m.Data(), &block); int(block.Limit) >= controlTableBlocks*len(block.Entries) {
			return mad.StatusBadValue
		}
		table := make([]uint16, block.Limit+1)
		copy(table, c.Table)
		copy(table[min(start, len(table)):], block.Entries[:])
		c.Table = table
		ca.SetCongestion(c)
	}
	block = mad.CongestionControlTable{Limit: uint16(max(len(c.Table)-1, 0))}
	copy(block.Entries[:], c.Table[min(start, len(c.Table)):])
	mad.Encode(blank(m), &block)
	return mad.StatusOK
}
