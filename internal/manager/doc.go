// Package manager is the subnet manager. It knows only what MADs have told it, through
// one transport.Port, and is a state machine with no goroutine of its own: its methods
// are called as the port's callbacks are, one at a time.
//
// A sweep goes through these stages, each with many SMPs under way (smp.go):
//
//	discover.go   walk the subnet by directed routes; skip the switches that report no change
//	election.go   ask the other managers who they are; go on only as the master
//	lids.go       give out LIDs
//	tables.go     P_Keys, alias GUIDs, lanes and B_Keys
//	ports.go      PortInfo, up to Active
//	unicast.go    route, and write the blocks that differ
//	multicast.go  the trees of the groups that the administrator has
//
// changes.go has what is asked of a running subnet beyond its policy.
//
// It may import its own subpackages, clock and wire.
package manager
