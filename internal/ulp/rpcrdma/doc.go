// Package rpcrdma is RPC-over-RDMA version 1 (RFC 8166), with the binding for NFS (RFC 8267) and
// calls in the reverse direction (RFC 8167), as the two halves of a proxy.
//
// Request takes the calls of a client that speaks TCP, and Serve passes them to such a server. Each
// TCP connection has an RDMA connection of its own. If that breaks, Request makes another and repeats
// the calls that have no reply. It may import rcconn.
package rpcrdma
