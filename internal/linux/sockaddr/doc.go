// Package sockaddr converts IP socket addresses between netip, the kernel's structs and a
// supervised program's memory. An IPv4-mapped address always reads as plain IPv4.
//
// It may import supervisor. All but this file is for Linux only.
package sockaddr
