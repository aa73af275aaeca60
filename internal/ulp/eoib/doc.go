// Package eoib is Ethernet over InfiniBand. Each VLAN is a hub: a multicast group that
// carries what must be flooded. A frame for a known station goes by UD straight to the
// queue pair that the station was last heard from, so the gateway sees only what is for it.
//
// Frames have the four-byte header of Mellanox's EoIB. There is no login to a gateway: a
// hub's group is named by its partition and VLAN.
//
// Every call is made, and every callback runs, with the lock of a netqp.Stack, and without the
// fabric's. It may import ether, netqp and what they import.
package eoib
