// Package routing computes and checks unicast forwarding tables, as pure functions of a
// [Graph]. It does no I/O, and the same graph gives the same tables in whatever order it
// was discovered.
//
// [Route] works in stages:
//
//	network   the switches and their cables, numbered by GUID
//	search    the next hops that the engine allows towards each destination (search.go)
//	spread    an arithmetic choice among them, exact on a regular tree (spread.go)
//	balance   routes move off the busiest links, for a bounded amount of work (balance.go)
//
// [RankFailures] routes on all cores, each with its own copy of the graph. A [Cache] has the only lock.
//
// [Check] judges tables from any source. opensm.go says where OpenSM's engines would differ.
//
// A channel is one direction of a cable, and a lane is a virtual lane. Of softib the package
// imports wire, topology and textfile.
package routing
