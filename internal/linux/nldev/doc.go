// Package nldev answers RDMA netlink (NETLINK_RDMA, client RDMA_NL_NLDEV) for one host, as Linux does for
// a user without CAP_NET_ADMIN. That is how the rdma tool, monitors and libibverbs list devices, ports,
// resources and counters. Package sockets has the socket, and the drivers list their own resources.
//
// A host answers one request at a time, on the caller's thread. It holds Host.mu meanwhile, and takes
// the fabric's lock only to copy what the answer needs.
//
// It may import abi, and the adapter with what lies below it. All but this file is for Linux only.
package nldev
