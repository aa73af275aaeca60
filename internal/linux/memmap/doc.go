// Package memmap knows a program's memory map: what is mapped now, what a system call is
// about to change, and what has become of the pages that the program has registered.
//
//	mappings.go  reads the map
//	pinnable.go  which mappings Linux would pin
//	calls.go     which ranges a system call takes pages from
//	watches.go   finds the registered ranges at an address
//	pins.go      a process's pins, and what each call does to them
//	pin.go       the pages of one region, and copies to and from them
//
// # Locks
//
// Each process has its own. A goroutine that holds one may take those below it.
//
//	Pins.copying  shared by copies through a Pin; exclusive while pages that the program gives up are saved
//	Pins.mu       guards the parts of every Pin. It is held only briefly, so the fabric's lock may be held too
//	watches.mu    guards the watches
//
// Of ours it imports only dma. All but this file is for Linux only.
package memmap
