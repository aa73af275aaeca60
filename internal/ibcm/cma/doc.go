// Package cma is the RDMA connection manager's way of naming things, over package ibcm:
// IP addresses and ports in place of GIDs and service identifiers. The rdma_cm device and
// the Go packages share it, so their users can connect to each other.
//
// Its errors wrap the syscall.Errno that Linux gives for the same mistake. It is engine
// code, so every call is made, and every callback runs, inside the fabric's lock. It may
// import ibcm and what that imports.
package cma
