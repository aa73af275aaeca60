// Package wire holds the byte format of InfiniBand packets: their headers, their two
// CRCs, and a type for each quantity that they carry.
//
// Of softib it imports only ib. Management datagrams are in wire/mad.
package wire
