// Package inet has the parts of IP that a link layer must know: enough of the headers to
// forward a packet, ARP and neighbour discovery with addresses of any length, IGMP and MLD, DHCP on InfiniBand,
// fragmentation, the cutting and joining of TCP segments, ICMP errors,
// and a table of neighbours.
//
// It has no lock: its users call it with that of their netqp.Stack. It may import netqp and clock.
package inet
