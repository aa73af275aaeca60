package agent

import (
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// manageMellanox is a ConnectX's agent for its vendor's class. It reports the firmware, and nothing else.
func (a *Agent) manageMellanox(_ *node.Port, d *node.Datagram) madport.Verdict {
	m, product := mad.MAD(d.Data), plan.ProductOf(a.base.Info.Model)
	switch {
	case isSet(m):
	case m.Attr() == mad.AttrClassPortInfo:
		return answer(m, classPortInfo(m, new(mad.ClassPortInfo)))
	case m.Attr() == mad.AttrMlnxGeneralInfo:
		info := mad.MlnxGeneralInfo{DeviceID: a.base.Info.DeviceID}
		for i, part := range product.Firmware {
			info.ExtendedFirmware[i] = uint32(part)
		}
		copy(info.PSID[:], product.Board)
		mad.Encode(blank(m), &info)
		return answer(m, mad.StatusOK)
	}
	return answer(m, mad.StatusBadAttribute)
}
