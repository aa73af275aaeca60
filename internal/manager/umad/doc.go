// Package umad is a transport.Port on Linux's /dev/infiniband/umad, by which the subnet
// manager and snapshots run as ordinary programs. It has run only on softib's own devices, and never
// on hardware.
//
// It may import transport, clock and wire.
package umad
