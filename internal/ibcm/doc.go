// Package ibcm is a host's communication manager: the state machines that set up and end
// connections by MADs on QP1, and the host's side of the subnet administrator.
//
//	manager.go    ports, listeners, and the dispatch of what arrives
//	active.go     the side that sends the REQ
//	passive.go    the side that answers it
//	early.go      requests that come before their listener
//	teardown.go   REJ, DREQ, DREP and time-wait
//	alternate.go  LAP and APR
//	sidr.go       finding the queue pair of a datagram service
//	query.go      path queries
//	multicast.go  group membership
//
// It never touches a queue pair: it tells its user what the two ends agreed. It is engine
// code, so every call is made, and every callback runs, inside the fabric's lock. It may
// import node, clock and wire.
package ibcm
