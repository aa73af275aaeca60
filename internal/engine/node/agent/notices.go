package agent

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// notify sends a generic trap to the subnet manager of an end port, if it has one.
func (a *Agent) notify(p *node.Port, kind uint8, number uint16, details mad.Attribute) {
	if p.SMLID == 0 {
		return
	}
	if t := a.trap(p, mad.ClassSM, number); kind != mad.NoticeSecurity || !t.hushed() {
		a.raise(t, &mad.Notice{IsGeneric: true, Type: kind}, details)
	}
}

// PortChanged implements node.Management.
func (a *Agent) PortChanged(p *node.Port, from link.State) {
	if a.relay != nil && (from == link.Down || p.State == link.Down) {
		a.switchInfo.portStateChange = true
		if end := p.EndPort(); end.SMLID != 0 {
			a.notify(end, mad.NoticeUrgent, mad.TrapLinkStateChange, &mad.SwitchDetails{LID: end.LID})
		}
	}
}

// CapabilitiesChanged implements madport.Firmware.
func (a *Agent) CapabilitiesChanged(p *node.Port) { a.reportChange(p, 0) }

func (a *Agent) reportChange(p *node.Port, flags uint16) {
	a.notify(p, mad.NoticeInformational, mad.TrapLocalChange, &mad.ChangeDetails{
		LID: p.LID, OtherLocalChanges: flags != 0, ChangeFlags: flags,
		CapabilityMask: p.Capabilities, CapabilityMask2: Capabilities2,
	})
}

// The fields of a switch's trap that hold something: LIDs, P_Key, SL and destination QP, and with a GRH the GIDs.
const validLocal, validGlobal = 0xF400, 0x0300

// Violation implements node.Management.
func (a *Agent) Violation(p *node.Port, key node.Key, h *wire.Header) {
	details := mad.KeyDetails{SLID: h.SLID, DLID: h.DLID, Key: uint32(h.PKey), SL: h.SL, SourceQPN: h.SrcQP, DestQPN: h.DestQP}
	valid := uint16(validLocal)
	if h.HasGRH() {
		details.SourceGID, details.DestGID, valid = h.SGID, h.DGID, valid|validGlobal
	}
	switch end := p.EndPort(); {
	case key == node.QueueKey:
		details.Key = h.QKey
		a.notify(end, mad.NoticeSecurity, mad.TrapBadQKey, &details)
	case p == end:
		a.notify(end, mad.NoticeSecurity, mad.TrapBadPKey, &details)
	default:
		a.notify(end, mad.NoticeSecurity, mad.TrapSwitchBadPKey, &mad.SwitchPKeyDetails{
			DataValid: valid, KeyDetails: details, SwitchLID: end.LID, Port: uint8(p.Number),
		})
	}
}

func (a *Agent) reportMKey(end *node.Port, d *node.Datagram) {
	m := mad.MAD(d.Data)
	details := mad.MKeyDetails{LID: d.DLID, Method: m.Method(), Attr: m.Attr(), Modifier: m.Modifier(), MKey: m.Key()}
	if m.Class() == mad.ClassSMDirected {
		path := m.ReturnPath()[:m.HopCount()+1]
		details.Directed, details.DrSLID, details.DrHopCount = true, m.DrSLID(), uint8(m.HopCount())
		details.DrPathTruncated = copy(details.DrReturnPath[:], path) < len(path)
	}
	a.notify(end, mad.NoticeSecurity, mad.TrapBadMKey, &details)
}
