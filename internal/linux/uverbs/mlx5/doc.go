// Package mlx5 is a ConnectX as rdma-core's mlx5 provider sees it: the rings and doorbells of
// package uverbs for the models connectx5, connectx6 and connectx7.
//
// A program posts with no system call. It does three things, which the poller watches for:
//
//	a ring      It writes a work queue entry (WQE).                    send_queue.go, recv_queue.go
//	a record    It writes its count of entries in the doorbell record. memory.go
//	a register  It copies the entry's first word to a doorbell page.   doorbell.go
//
// The adapter answers with completion queue entries (CQEs) in a ring of the program's (cq.go).
//
// The adapter's clock and its own memory are further pages of the device's file (clock.go, device_memory.go).
//
// A doorbell page, which NVIDIA calls a UAR, is always shared with softib. A ring is shared if the
// provider mapped it from the device (share.go), and otherwise private, which costs a system
// call at each use. A record is always private, so it is read only when nothing else tells.
//
// Through DEVX a program makes queues and keys with the firmware's own commands, as UCX does. The
// files devx*.go translate those into verbs.
//
// All of this is the program's memory, and may hold anything at any time. Each entry is copied
// and then checked, and each index is masked. Entries are big-endian.
//
// The fabric's lock guards everything, unless a comment says otherwise. The package may import
// uverbs and what that imports. All but this file is for Linux only.
package mlx5
