// Package iser is iSCSI over RDMA (RFC 7143 and RFC 7145): a target and an initiator.
//
// A session has one connection, error recovery level 0 and no authentication. All data is solicited,
// and moves by the target's RDMA reads and writes. It may import scsi and rcconn.
package iser
