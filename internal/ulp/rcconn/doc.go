// Package rcconn is the reliable connection that SRP, iSER and RPC-over-RDMA share: messages
// into posted buffers, RDMA to the segments that they name, and calls that await an answer.
//
// Its calls block, so it needs a fabric on the wall clock. It may import verbs and cm.
package rcconn
