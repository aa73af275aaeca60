package manager

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/transport"
	"github.com/softib/softib/internal/sa"
)

const inheritTimeout = 500 * clock.Millisecond

// inherit copies the groups and services of a master that is about to hand over, by asking
// its administrator. OpenSM replicates nothing, and its groups would otherwise get new LIDs
// under their members. A master of our own replaces the copy with its whole store.
func (s *sweep) inherit(master *otherManager, done func()) {
	ask := func(attr mad.AttrID, table []state.Kind, keep func(response mad.MAD), then func()) {
		request := sa.Request(mad.MethodGetTable, attr, 0, nil)
		request.SetSMKey(s.policy.SAKey)
		call := s.port.NewCall(func(response mad.MAD) {
			if s.sweep != s {
				return
			}
			if response != nil && response.Status() == mad.StatusOK && !s.replica.complete {
				s.store.Clear(table...)
				keep(response)
			}
			then()
		})
		if call.Start(&transport.Address{LID: master.port.Info.LID, SL: s.net.Home.Info.MasterSMSL}, request, inheritTimeout, 1) != nil {
			then()
		}
	}
	services := func() {
		ask(mad.AttrServiceRecord, []state.Kind{state.Services}, func(response mad.MAD) {
			for r := range sa.Records[mad.ServiceRecord](response) {
				admin.StoreService(&s.store, r)
			}
		}, done)
	}
	ask(mad.AttrMCMemberRecord, []state.Kind{state.Groups, state.Members}, func(response mad.MAD) {
		for r := range sa.Records[mad.MCMemberRecord](response) {
			admin.StoreMember(&s.store, *r)
		}
	}, services)
}
