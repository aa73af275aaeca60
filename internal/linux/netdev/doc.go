// Package netdev joins a Linux network namespace to the engine: it makes TUN and TAP
// interfaces there, moves their packets, and reads and sets their configuration. It also edits
// what the kernel tells programs about interfaces, where a TUN differs from one of IPoIB.
//
// It may import supervisor, vfs and the packages of ulp. All but this file is for Linux only.
package netdev
