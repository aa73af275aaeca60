// Package netlink tests RDMA netlink and hw_counters with the rdma tool and with the Go libraries that monitors use.
package netlink
