// Package snapshot reads a subnet through MADs: its nodes, cables, ports, counters, firmware,
// managers and forwarding tables. It sends only Get and GetTable, so it changes nothing. It has run
// only on softib's own devices, and never on hardware.
//
// Everything runs in the callbacks of one transport.Port, so there are no locks. It imports
// transport, sa, mad, clock and dump.
package snapshot
