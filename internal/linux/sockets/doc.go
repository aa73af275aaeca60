// Package sockets gives unmodified programs SDP and RDS: sockets of those families, and SDP in place
// of TCP where a rule says so. It also has the socket of RDMA netlink.
//
// A program holds an SDP connection as one end of a Unix socket pair, so reading, writing, polling
// and passing it on need no help; we relay between the other end and the fabric, and answer the calls
// about names and options. A listener, an RDS socket and a netlink socket are devices of the supervisor.
//
// It may import abi, supervisor, nldev, sdp, rds and what they import. All but this file and the rules are for Linux only.
package sockets
