// Package ucma serves /dev/infiniband/rdma_cm, the device under librdmacm. Each command is a
// write; it is checked, and carried out on a cma.ID inside the fabric's lock.
//
//	file.go       the device, and the dispatch of commands
//	events.go     each descriptor's queue of events
//	id.go         making, moving and destroying identifiers; options
//	address.go    binding, resolving and asking about addresses
//	connect.go    connections
//	early.go      requests that come just before their listener
//	strict.go     privileged ports, and the findings of a strict fabric
//	qp_attr.go    the attributes of their queue pairs
//	waiting.go    what "softib why" is told of a program that waits
//	multicast.go  groups
//
// It may import supervisor, vfs, abi and conn. All but this file is for Linux only.
package ucma
