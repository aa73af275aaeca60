// Package madport is the management datagram layer of a node: what the Linux
// kernel does between QP0 and QP1 and their users. It owns agents, transaction
// ids, timeouts and retries, RMPP and directed routes.
//
// It is engine code: every call is made, and every callback runs, inside the
// fabric's lock. It may import node, link, clock and wire.
package madport
