package manager

import (
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/subnet"
)

// openAdmin starts the administrator if the master has none yet, and tells it what the sweep found.
func (s *sweep) openAdmin() {
	if s.admin == nil {
		s.admin = admin.New(admin.Env{
			Manager: service{s.Manager}, Port: s.port, Net: s.net, Policy: s.policy, Store: &s.store, Aliases: s.aliases,
		})
		s.declared = 0
	}
	for _, p := range s.restarted {
		s.admin.PortGone(p)
	}
	s.restarted = nil
	if s.declared != s.applied {
		s.declared = s.applied
		s.admin.Declare(s.partitions)
	}
}

// service is a master as its administrator sees it.
type service struct{ *Manager }

func (m service) Commit(changes []admin.GroupChange, done func()) {
	m.commit()
	m.multicast.changes = append(m.multicast.changes, changes...)
	if len(changes) == 0 && !m.multicast.busy {
		done()
		return
	}
	m.updateTrees(func(string) { done() })
}

func (m service) WriteAliases(p *subnet.Port, done func()) {
	b := m.newBatch()
	m.writeAliases(b, p, func([]byte) {})
	b.run(func() {
		if b.failures > 0 || !m.partitions.Open() {
			m.reconfigure(p) // an alias may bring partitions with it
		}
		done()
	})
}

func (m service) Read(reads []admin.Read, done func(ok bool)) {
	b := m.newBatch()
	each(b, reads, func(r admin.Read) {
		b.get(r.Port, r.Attr, r.Modifier, func(data []byte) { mad.Decode(data, r.Into) })
	})
	b.run(func() { done(b.failures == 0) })
}

func (m service) GuestPort(alias wire.GUID) wire.GUID { return m.guestPort(alias) }

func (m service) Managers() []mad.SMInfoRecord {
	list := []mad.SMInfoRecord{{LID: m.net.Home.LID, Info: *m.info()}}
	for _, r := range m.otherManagers() {
		list = append(list, mad.SMInfoRecord{LID: r.port.LID, Info: r.info})
	}
	return list
}
