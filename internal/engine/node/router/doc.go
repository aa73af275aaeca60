// Package router is the router: an end port in each of several subnets. It forwards a
// packet by the prefix of its DGID, with a new LRH and a lower hop limit. The rest, and
// so the ICRC, stays as it is. It learns LIDs from each subnet's administrator.
//
// It is part of the engine, and imports nexthop, node and what they import.
package router
