// Package ipoib is IP over InfiniBand, in datagram mode (RFC 4391) and connected mode
// (RFC 4755). It is a client of verbs, the communication manager and the subnet
// administrator, and learns of its peers only from packets.
//
//	link.go        a Link: packets to and from 20-byte addresses and groups
//	peer.go        the path to each address
//	connection.go  connected mode
//	interface.go   an Interface: IP packets over a Link
//	resolve.go     its ARP and neighbour discovery
//
// It is engine code, so every call is made, and every callback runs, inside the
// fabric's lock. It may import inet, netqp and what they import.
package ipoib
