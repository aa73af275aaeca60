// Package softib runs an InfiniBand fabric inside a Go program or test, on any operating system:
// adapters, switches, cables and a subnet manager, with real packets between them.
//
//	fabric := softib.ForTest(t, softib.Options{})
//	dev, err := fabric.Open("node1")
//
// Packages verbs, cm, sdp and rds work on the device. A [Fabric] can also pull cables, harm
// packets, read counters, write captures, and say why something failed. Its hosts, guests,
// partitions, tenants and QoS can be changed while it runs.
//
// Where a method takes a place, that is NODE or NODE:PORT, as on the command line. A node is a
// host, a switch or a GUID, and without a port it stands for all that have a cable.
//
// # Clocks
//
// A live fabric follows the wall clock, and moves data as fast as it can. A virtual one has a
// clock of its own, on which packets take the time that their links need. That clock jumps ahead
// whenever the program waits, so a timeout of a minute takes no time, and a run can be repeated
// exactly. Only one goroutine may use a virtual fabric: [Fabric.Go] starts more strands of it.
package softib
