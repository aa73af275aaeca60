// Package ipoib is IP over InfiniBand, in datagram mode (RFC 4391) and connected mode
// (RFC 4755). It is a client of verbs, the communication manager and the subnet
// administrator, and learns of its peers only from packets.
//
//	interface.go   an Interface: IP packets over a Link
//	resolve.go     its ARP and neighbour discovery
//	link.go        a Link: packets to and from 20-byte addresses and groups
//	driver.go      its queue pairs
//	peer.go        the path to each address
//	connection.go  connected mode
//
// Every call is made, and every callback runs, with the lock of a netqp.Stack. Only the last
// three files run with the fabric's lock. It may import inet, netqp and what they import.
package ipoib
