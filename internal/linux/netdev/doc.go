// Package netdev joins a Linux network namespace to the engine: it makes TUN and TAP
// interfaces there, moves their packets, and reads and sets their configuration. It also edits
// what the kernel tells programs about interfaces, where a TUN differs from one of IPoIB.
//
// Each Device has a goroutine that reads it. Writes are deferred tasks, which mostly run on the goroutine that
// read the packet from another device. Device.mu guards only the packets that wait, and any lock may be held over it.
//
// It may import supervisor, vfs and the packages of ulp. All but this file is for Linux only.
package netdev
