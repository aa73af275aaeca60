// Package ether is Ethernet: frames, 802.1Q tags, a learning bridge, and bundles of links with LACP.
//
// It has no lock: its users call it with that of their netqp.Stack. It may import inet, netqp and clock.
package ether
