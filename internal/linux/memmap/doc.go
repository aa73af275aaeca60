// Package memmap knows a program's memory map: what is mapped now, what a system call is
// about to unmap, and which ranges someone wants to be told about.
//
// Of ours it imports only dma. All but this file is for Linux only.
package memmap
