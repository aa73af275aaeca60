package agent

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// rowKinds says where a port keeps each row of counters.
var rowKinds = map[mad.AttrID]link.TallyKind{
	mad.AttrPortXmitDataSL: link.XmitDataBySL, mad.AttrPortRcvDataSL: link.RcvDataBySL, mad.AttrPortOpRcvCounters: link.RcvByOpcode,
	mad.AttrPortVLOpPackets: link.RcvPacketsByVL, mad.AttrPortVLOpData: link.RcvDataByVL,
	mad.AttrPortVLXmitWaitCounters: link.WaitByVL, mad.AttrSwPortVLCongestion: link.LifetimeDiscardsByVL,
	mad.AttrPortRcvConCtrl: link.Notifications, mad.AttrPortSLRcvFECN: link.FECNsBySL, mad.AttrPortSLRcvBECN: link.BECNsBySL,
	mad.AttrPortXmitConCtrl: link.CongestedTime, mad.AttrPortVLXmitTimeCong: link.CongestedTimeByVL,
	mad.AttrPortExtendedSpeedsCounters: link.ErrorsByLane,
	// No link goes without flow control updates for long enough to count one.
	mad.AttrPortVLXmitFlowCtlUpdateErrors: 0,
}

// counterRow serves the counters by SL, lane and opcode. Some would slow every port, so a port
// starts those when it is first asked for one.
func (a *Agent) counterRow(in *node.Port, m mad.MAD, kind link.TallyKind) mad.Status {
	row := mad.CounterRow{Attr: m.Attr()}
	mad.Decode(m.Data(), &row)
	ports := a.selected(in, row.PortSelect)
	switch {
	case kind == link.LifetimeDiscardsByVL && a.relay == nil:
		return mad.StatusBadAttribute
	case ports == nil:
		return mad.StatusBadValue
	case kind != link.RcvByOpcode && kind != link.RcvPacketsByVL && kind != link.RcvDataByVL:
		row.Opcode = 0
	}
	clear(row.Values[:])
	for _, p := range ports {
		if kind != 0 && kind.CountsTraffic() {
			p.StartTallies()
		}
		for i := range row.Len() {
			tally := link.Tally{Kind: kind, Opcode: row.Opcode, Index: uint8(i)}
			if isSet(m) && row.Selects(i) {
				p.ResetTally(tally)
			}
			row.Values[i] += p.Tally(tally)
		}
	}
	mad.Encode(blank(m), &row)
	return mad.StatusOK
}
