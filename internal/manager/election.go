package manager

import (
	"cmp"
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/subnet"
	"github.com/softib/softib/internal/manager/transport"
)

// An otherManager is what this manager knows of another in the subnet.
type otherManager struct {
	port *subnet.Port
	info mad.SMInfo
	feed
}

// otherManagers returns the other managers, the highest in rank first.
func (m *Manager) otherManagers() []*otherManager {
	return slices.SortedFunc(maps.Values(m.others), func(a, b *otherManager) int { return compareRank(&b.info, &a.info) })
}

// compareRank puts the higher priority above, and then the lower GUID.
func compareRank(a, b *mad.SMInfo) int {
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(b.GUID, a.GUID))
}

func (m *Manager) info() *mad.SMInfo {
	return &mad.SMInfo{GUID: m.port.GUID(), SMKey: m.policy.SMKey, ActCount: m.activity + uint32(m.sent), Priority: m.policy.Priority, State: m.state}
}

// A keyedInfo is an SMInfo with a secret in its reserved bytes: in a standby's poll its key
// for replication, and in a response the ticket for commands, if that was asked for.
type keyedInfo struct {
	mad.SMInfo
	secret uint64
}

func (k *keyedInfo) Fields(c *mad.Codec) {
	k.SMInfo.Fields(c)
	c.Reserved(24)
	mad.Uint(c, &k.secret, 64)
}

// askSMInfo adds a Get that says who is asking. Only a standby's poll has a replicaKey.
func (m *Manager) askSMInfo(b *batch, p *subnet.Port, replicaKey uint64, done func(*mad.SMInfo)) {
	b.set(p, mad.AttrSMInfo, 0, &keyedInfo{*m.info(), replicaKey}, func(data []byte) {
		if data != nil {
			var info mad.SMInfo
			mad.Decode(data, &info)
			done(&info)
		}
	})
	b.queue[len(b.queue)-1].method = mad.MethodGet
}

// pollOtherManagers asks each port that claims to have a manager. One that does not answer has none.
func (s *sweep) pollOtherManagers(b *batch) {
	before := s.others
	s.others = map[wire.GUID]*otherManager{}
	for _, p := range s.net.Ends {
		if p == s.net.Home || p.Info.CapabilityMask&mad.CapIsSM == 0 {
			continue
		}
		r := before[p.GUID]
		if r == nil {
			r = new(otherManager)
		} else {
			s.others[p.GUID] = r
		}
		r.port, r.answered = p, false
		s.askSMInfo(b, p, 0, func(info *mad.SMInfo) { r.info, r.answered, s.others[p.GUID] = *info, true, r })
	}
	b.optional = true
}

// elect decides whether the sweep goes on, with this manager as the master.
func (s *sweep) elect(b *batch) {
	s.recheck = s.failed
	maps.DeleteFunc(s.others, func(_ wire.GUID, r *otherManager) bool { return !r.answered || r.info.State == mad.SMNotActive })
	var master, best *otherManager
	for _, r := range s.otherManagers() {
		otherKey := r.info.SMKey != s.policy.SMKey
		if otherKey {
			s.warn("the manager at %v has another SM_Key, so neither can hand over to the other", r.port)
		}
		if master == nil && r.info.State == mad.SMMaster {
			master = r
		}
		if best == nil && !otherKey && compareRank(&r.info, s.info()) > 0 {
			best = r
		}
		s.recheck = s.recheck || r.info.State == mad.SMDiscovering
	}
	switch {
	case s.state == mad.SMMaster:
		s.defend(b, master, best)
	case s.handedOver:
		s.takeOver()
		// The old master may have missed the response, or there may be a third.
		if master != nil {
			s.defend(b, master, nil)
		}
	case master != nil && compareRank(s.info(), &master.info) > 0 && s.net.Home.Info.State == mad.PortActive:
		b.hold()
		s.inherit(master, func() { s.standBy(master.port) })
	case master != nil:
		s.standBy(master.port)
	case best != nil && best.port.GUID != s.standby.lost:
		s.standBy(best.port)
	default:
		s.takeOver()
	}
}

// defend is a master's part of an election. When subnets merge, the lower master hands over.
func (s *sweep) defend(b *batch, master, best *otherManager) {
	s.contested = s.contested || master != nil
	switch {
	case master != nil && compareRank(&master.info, s.info()) > 0:
		s.handOver(b, master)
	case master != nil:
		// The poll has made it sweep. Till it hands over, the two must not both write.
		s.stages = nil
		s.problem("the lower master at " + master.port.String() + " has not handed over yet")
	case s.contested:
		s.reclaim()
	case best != nil && best.info.State == mad.SMStandby && !s.policy.Stay && s.admin != nil:
		s.handOver(b, best)
	default:
		s.recheck = s.recheck || best != nil && !s.policy.Stay
	}
}

// takeOver makes the manager the master, within its sweep.
func (s *sweep) takeOver() {
	s.state, s.handedOver = mad.SMMaster, false
	s.reregister, s.replica = !s.replica.complete, replica{}
	s.standby.lost = 0
	s.aliases = admin.LoadAliases(&s.store, s.policy.Aliases)
	s.storeWanted()
	s.loadChanges()
	s.notify(RoleChanged, StateName(s.state))
}

// handOver passes the subnet, and its state, to another manager. If that refuses, the sweep goes on.
func (s *sweep) handOver(b *batch, to *otherManager) {
	release := b.hold()
	s.flush(to, func() {
		b.set(to.port, mad.AttrSMInfo, mad.SMHandover, s.info(), func(data []byte) {
			if data != nil {
				s.replica = replica{}
				s.standBy(to.port)
			} else if to.info.State == mad.SMMaster {
				s.stages = nil
			}
		})
		release()
	})
}

// receiveSMInfo answers a Get, or obeys a Set. OpenSM ignores a manager that does not show
// it the SM_Key, and asks with none, so it is the M_Key that keeps the SM_Key secret.
func (m *Manager) receiveSMInfo(from *transport.Address, smp mad.MAD) {
	var request keyedInfo
	mad.Decode(smp.Data(), &request)
	sender := request.SMInfo
	m.activity++
	status, key := mad.StatusOK, m.policy.MKey
	hasMKey := key.Value == 0 || smp.Key() == key.Value
	switch {
	case smp.Method() == mad.MethodGet:
		if hasMKey && sender.SMKey == m.policy.SMKey {
			m.noteReplicaKey(sender.GUID, request.secret)
		}
		m.noticeStandby(&sender)
		m.noticeDiscovery(&sender)
	case !hasMKey || sender.SMKey != m.policy.SMKey && m.policy.SMKey != policy.DefaultKey:
		status = mad.StatusBadValue
		m.warn("refused a command from the manager %v, which has other keys", sender.GUID)
	case !m.obey(smp.Modifier(), &sender):
		status = mad.StatusBadValue
	}
	info := keyedInfo{SMInfo: *m.info()}
	if m.state == mad.SMStandby && !m.standby.keyGiven {
		info.State = mad.SMDiscovering // or the master might hand over before it can send its state
	}
	if !hasMKey && key.Protection > 0 {
		info.SMKey = 0
	}
	if hasMKey && smp.Modifier() == ticketModifier {
		info.secret = m.opts.Ticket
	}
	clear(smp.Data())
	mad.Encode(smp.Data(), &info)
	smp.MakeResponse(status)
	m.port.Send(from, smp)
}

// noticeStandby makes a master look at a standby whose trap it has missed, or that lacks its state.
func (m *Manager) noticeStandby(sender *mad.SMInfo) {
	if m.state != mad.SMMaster || sender.State != mad.SMStandby || sender.SMKey != m.policy.SMKey || m.admin == nil {
		return
	}
	if r := m.others[sender.GUID]; r != nil && r.info.State == mad.SMStandby {
		m.catchUp(r)
	} else if p := m.net.ByGUID(sender.GUID); p != nil && p != m.net.Home {
		m.changed(p)
	}
}

// obey reports whether a command is one that the manager can follow in its state.
func (m *Manager) obey(command uint32, sender *mad.SMInfo) bool {
	switch {
	case command == mad.SMHandover && m.state == mad.SMMaster:
		// Two subnets have merged.
		m.acknowledge(sender.GUID)
		m.contested = true
		m.Sweep(false)
	case command == mad.SMHandover && m.state != mad.SMNotActive:
		m.acknowledge(sender.GUID)
		m.become(mad.SMDiscovering)
		m.handedOver = true
	case command == mad.SMAcknowledge:
	case command == mad.SMDisable && m.state == mad.SMStandby:
		m.become(mad.SMNotActive)
	case command == mad.SMGoStandby && m.state == mad.SMNotActive, command == mad.SMDiscover && m.state == mad.SMStandby:
		m.become(mad.SMDiscovering)
	default:
		return false
	}
	return true
}

// acknowledge tells the old master that the handover is complete, after the response to its command.
func (m *Manager) acknowledge(old wire.GUID) {
	p := m.net.ByGUID(old)
	if p == nil {
		return
	}
	info := m.info()
	info.State = mad.SMStandby // OpenSM takes an acknowledgement from no other
	smp := mad.New(mad.ClassSMDirected, mad.MethodSet, mad.AttrSMInfo, mad.SMAcknowledge)
	smp.SetKey(m.policy.MKey.Value)
	smp.SetPath(p.Path)
	mad.Encode(smp.Data(), info)
	m.standby.ackTimer.Fire = func() { _ = m.port.NewCall(func(mad.MAD) {}).Start(directed, smp, m.opts.Timeout, m.opts.Retries) }
	m.clock.After(&m.standby.ackTimer, 0)
}
