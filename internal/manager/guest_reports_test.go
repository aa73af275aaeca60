package manager_test

import (
	"fmt"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

const twoTenants = small + `guests: [{name: red1, at: node1}, {name: red2, at: node2}, {name: blue1, at: node1}, {name: blue2, at: node2}]
partitions:
  - {name: default, limited: [ALL]}
  - {name: red, pkey: 0x10, full: ["red[1-2]"]}
  - {name: blue, pkey: 0x20, full: ["blue[1-2]"]}
`

func TestAGuestGetsReportsOfItsOwnPartitions(t *testing.T) {
	s := start(t, twoTenants)
	heard := map[string]*[]mad.Notice{}
	for _, name := range []string{"red1", "blue1", "node1"} {
		heard[name] = s.subscribe(name, mad.TrapGIDOutOfService)
	}
	red, blue := s.end("red2").GID(0), s.end("blue2").GID(0)
	s.change(func() { s.RemoveGuest(s.GuestNamed("red2")) })
	s.change(func() { s.RemoveGuest(s.GuestNamed("blue2")) })
	s.pass(10 * clock.Second) // a report whose response is lost would come again
	for name, want := range map[string][]wire.GID{"red1": {red}, "blue1": {blue}, "node1": {red, blue}} {
		var got []wire.GID
		for _, n := range *heard[name] {
			var about mad.GIDDetails
			mad.Decode(n.Details[:], &about)
			got = append(got, about.GID)
		}
		equal(t, "what "+name+" heard of", fmt.Sprint(got), fmt.Sprint(want))
	}
	subscriptions := func() int { return len(table(s, "node1", mad.AttrInformInfoRecord, 0, mad.InformInfoRecord{}, 0)) }
	equal(t, "subscriptions", subscriptions(), 3)
	s.change(func() { s.RemoveGuest(s.GuestNamed("red1")) })
	equal(t, "subscriptions after a guest has gone", subscriptions(), 2)
}
