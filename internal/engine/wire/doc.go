// Package wire holds the byte format of InfiniBand packets: their headers, their two
// CRCs, and a type for each quantity that they carry.
//
// It imports nothing of ours. Management datagrams are in wire/mad.
package wire
