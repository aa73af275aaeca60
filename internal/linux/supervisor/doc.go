// Package supervisor runs programs on hosts and stands in for the kernel where
// they touch a host's virtual files and devices. It knows nothing of InfiniBand.
//
// Each program starts under a seccomp filter that sends us these kinds of call:
// those that name a path or a socket's address, those that unmap memory, and those on a
// descriptor in a reserved window of high numbers, where we install every device. All else runs natively.
//
//	keeper*.go      a helper process that starts, reaps and, at the end, kills programs
//	traps.go        which calls are trapped; filter.go compiles that
//	session.go      the thread that receives the calls of one process tree
//	path*.go        calls that name a path; mirror.go and listing.go for directories
//	window.go       where devices are installed; fd.go has the calls on them
//	descriptor.go   the real file behind an open device
//	sockets.go      calls on sockets that a driver serves; ports.go for TCP and UDP
//	park.go         calls that wait
//	process*.go     a program's memory
//	unmap.go        calls that take away registered memory
//	last_close.go   devices that end while they are still mapped
//	network.go      network namespaces
//
// It may import vfs, memmap and dma. All but this file is for Linux only.
package supervisor
