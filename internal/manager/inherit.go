package manager

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/transport"
)

const inheritTimeout = 500 * clock.Millisecond

// inherit copies the groups and services of a master that is about to hand over, by asking
// its administrator. OpenSM replicates nothing, and its groups would otherwise get new LIDs
// under their members. A master of our own replaces the copy with its whole store.
func (s *sweep) inherit(master *rival, done func()) {
	ask := func(attr mad.AttrID, table []state.Kind, keep func(record []byte), then func()) {
		request := mad.New(mad.ClassSA, mad.MethodGetTable, attr, 0)
		request.SetSMKey(s.policy.SAKey)
		call := s.port.NewCall(func(response mad.MAD) {
			if s.sweep != s {
				return
			}
			if response != nil && response.Status() == mad.StatusOK && !s.replica.complete {
				s.store.Clear(table...)
				for rest, stride := response.Data(), response.RecordStride(); stride > 0 && len(rest) >= stride; rest = rest[stride:] {
					keep(rest[:stride])
				}
			}
			then()
		})
		if call.Start(&transport.Address{LID: master.port.Info.LID, SL: s.net.Home.Info.MasterSMSL}, request, inheritTimeout, 1) != nil {
			then()
		}
	}
	services := func() {
		ask(mad.AttrServiceRecord, []state.Kind{state.Services}, func(record []byte) {
			var r mad.ServiceRecord
			mad.Decode(record, &r)
			admin.StoreService(&s.store, &r)
		}, done)
	}
	ask(mad.AttrMCMemberRecord, []state.Kind{state.Groups, state.Members}, func(record []byte) {
		var r mad.MCMemberRecord
		mad.Decode(record, &r)
		admin.StoreMember(&s.store, r)
	}, services)
}
