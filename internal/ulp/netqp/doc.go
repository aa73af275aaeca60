// Package netqp has what IPoIB, EoIB and the gateway share to carry network packets
// over verbs: packet buffers, queue pairs that send and receive them, and a station,
// which keeps a place on a broadcast group through failures of its ports.
//
// It is engine code: but for Packet, every call is made, and every callback runs, inside
// the fabric's lock. It may import ibcm, the adapter and what they import.
package netqp
