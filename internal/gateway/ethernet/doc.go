// Package ethernet is the gateway between a fabric and an Ethernet LAN. It is a bridge
// with a trunk to the LAN and, for each VLAN, a port on that VLAN's EoIB hub and perhaps
// a proxy that stands for the IPoIB hosts of a partition.
//
//	gateway.go          the bridge and its ports
//	election.go         which gateway on a LAN forwards, and the search for loops
//	proxy.go            IP between IPoIB and Ethernet
//	proxy_arp.go        the translation of ARP
//	proxy_discovery.go  and of IPv6's neighbour discovery
//	snoop.go            which multicast groups the LAN wants
//
// Every call is made, and every callback runs, with the lock of a netqp.Stack, and without the
// fabric's. It may import the packages of ulp and what they import.
package ethernet
