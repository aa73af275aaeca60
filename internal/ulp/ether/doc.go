// Package ether is Ethernet: frames, 802.1Q tags, a learning bridge, and bundles of links with LACP.
//
// It is engine code, and may import inet, netqp and clock.
package ether
