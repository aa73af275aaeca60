// Package isolate gives each running host a network namespace of its own, whose only way
// out is the fabric: IPoIB interfaces, and Ethernet ones that go by EoIB. It also runs the
// Ethernet gateways, and the LAN on their far side.
//
// It is the glue between the kernel's interfaces (netdev) and the protocols. Those run on a
// netqp.Stack: one for each host, and one for the LAN with its gateways. Locks are taken in the
// order System.mu, space.mu, one stack's, the fabric's. Nothing here is called with one of the
// last two unless its comment says so.
//
// All but this file and plan.go is for Linux only.
package isolate
