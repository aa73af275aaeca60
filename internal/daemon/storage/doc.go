// Package storage starts the targets and the SAN of a fabric file, and answers the routes for what
// users attach to them: remote disks, the two halves of NFS over RDMA, and captures of the SAN.
//
// Each attached disk and NFS import has a goroutine that accepts, and one for each connection. A
// registry's lock guards only its table. The package imports hosts, peers, internal/storage and what
// lies below them.
package storage
