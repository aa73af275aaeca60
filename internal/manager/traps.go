package manager

import (
	"fmt"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
	"github.com/softib/softib/internal/manager/transport"
)

func (m *Manager) receiveSMP(from *transport.Address, smp mad.MAD) {
	switch {
	case smp.Method() == mad.MethodTrap:
		m.receiveTrap(from, smp)
	case smp.Attr() == mad.AttrSMInfo:
		m.receiveSMInfo(from, smp)
	default:
		smp.MakeResponse(mad.StatusBadAttribute)
		m.port.Send(from, smp)
	}
}

// receiveTrap leaves a trap unanswered unless this is the master: the node then repeats it for the
// next one. The exception is a manager's news of itself, for whose answer OpenSM would wait.
func (m *Manager) receiveTrap(from *transport.Address, smp mad.MAD) {
	var n mad.Notice
	mad.Decode(smp.Data(), &n)
	if smp.Attr() != mad.AttrNotice || m.state != mad.SMMaster && n.TrapNumber != mad.TrapLocalChange {
		return
	}
	smp.MakeResponse(mad.StatusOK)
	smp.SetKey(m.policy.MKey.Value)
	m.port.Send(from, smp)
	issuer := m.net.ByLID(n.IssuerLID)
	switch {
	case issuer == nil || m.state != mad.SMMaster:
		m.Sweep(false)
		return
	case !n.IsGeneric:
	case n.TrapNumber == mad.TrapLinkStateChange:
		if sw := issuer.Node.Switch; sw != nil {
			sw.Suspect = true
		}
		m.Sweep(false)
	case n.TrapNumber == mad.TrapLocalChange || n.TrapNumber == mad.TrapSystemImageChange:
		m.changed(issuer)
	default:
		m.notify(Trapped, describeTrap(&n, issuer))
	}
	if m.admin != nil {
		m.admin.Forward(&n, issuer)
	}
}

// changed reads an end port again. It sweeps only if a manager may have come or gone there.
func (m *Manager) changed(p *subnet.Port) {
	b := m.newBatch()
	was := p.Info.CapabilityMask
	m.readDescription(b, p)
	b.get(p, mad.AttrPortInfo, portInfoModifier(p), func(data []byte) {
		var info mad.PortInfo
		if mad.Decode(data, &info); data != nil {
			p.Info.CapabilityMask, p.Info.CapabilityMask2 = info.CapabilityMask, info.CapabilityMask2
		}
	})
	b.run(func() {
		if b.failures > 0 {
			m.Sweep(true)
		} else if (was|p.Info.CapabilityMask)&mad.CapIsSM != 0 && p != m.net.Home {
			delete(m.others, p.GUID)
			m.Sweep(false)
		}
	})
}

func describeTrap(n *mad.Notice, issuer *subnet.Port) string {
	var port mad.PortDetails
	var key mad.KeyDetails
	var enforced mad.SwitchPKeyDetails
	var mkey mad.MKeyDetails
	for _, details := range []mad.Attribute{&port, &key, &enforced, &mkey} {
		mad.Decode(n.Details[:], details)
	}
	what := "has something to report"
	switch n.TrapNumber {
	case mad.TrapLinkIntegrity:
		what = fmt.Sprintf("has too many link errors on port %d", port.Port)
	case mad.TrapBufferOverrun:
		what = fmt.Sprintf("has too many buffer overruns on port %d", port.Port)
	case mad.TrapFlowControl:
		what = fmt.Sprintf("gets no flow control updates on port %d", port.Port)
	case mad.TrapBadMKey:
		what = fmt.Sprintf("refused an SMP from LID %d for its M_Key", mkey.LID)
	case mad.TrapBadPKey:
		what = fmt.Sprintf("refused a packet from LID %d for its P_Key %#04x", key.SLID, key.Key)
	case mad.TrapBadQKey:
		what = fmt.Sprintf("refused a packet from LID %d for its Q_Key %#x", key.SLID, key.Key)
	case mad.TrapSwitchBadPKey:
		what = fmt.Sprintf("refused a packet from LID %d on port %d for its P_Key %#04x", enforced.SLID, enforced.Port, enforced.Key)
	}
	return fmt.Sprintf("trap %d: %v %s", n.TrapNumber, issuer.Node, what)
}
