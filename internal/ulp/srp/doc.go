// Package srp is the SCSI RDMA Protocol on InfiniBand: a target, which a device management agent
// makes known, and an initiator that finds it.
//
// A login travels in the connection manager's private data. Each command then names the
// initiator's memory, which the target reads or writes, and each response returns credit.
// It may import scsi, rcconn and devmgt.
package srp
