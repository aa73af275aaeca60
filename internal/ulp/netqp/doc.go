// Package netqp has what IPoIB, EoIB and the gateway share to carry network packets
// over verbs: packet buffers, queue pairs that send and receive them, a station,
// which keeps a place on a broadcast group through failures of its ports, and the
// stack on which the protocols above those run.
//
// # Threads and locks
//
// Queues and stations are what a driver would be. They post requests, take completions and join
// groups, with the fabric's lock, and never look at a payload. All that parses, copies or looks up
// a packet runs with the lock of its Stack. No goroutine is tied to either: the thread that reads
// a packet from an interface takes these in turn, and then writes the packet to the far interface.
//
//	the sender's Stack    routes, neighbours, bridges; Stack.Send queues the packet
//	the fabric's lock     the request, the switches, the completion; Station.PassUp queues it
//	the receiver's Stack  the same protocols, as a deferred task
//
// A stack's lock is taken before the fabric's, and never with that of another stack.
//
// It may import ibcm, fabric and what they import.
package netqp
