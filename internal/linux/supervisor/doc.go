// Package supervisor runs programs on hosts, and stands in for the kernel where they
// touch a host's virtual files and devices. It knows nothing of InfiniBand.
//
// Each program starts under a seccomp filter that traps some system calls: it stops the
// caller and notifies us. We answer the call, or let the kernel carry it out. Trapped are
// the calls that name a path or a socket's address, unmap memory or install a signal handler,
// and those on a descriptor in the window: the high numbers at which we install every device.
//
//	keeper*.go      the keeper, a helper process that starts, reaps and finally kills programs
//	traps.go        which calls are trapped; filter.go compiles that table
//	session.go      a session: one program, its descendants, and the thread that receives their calls
//	path*.go        calls that name a path; mirror.go, listing.go and chdir.go for directories
//	containers.go   bind mounts of virtual files
//	window.go       where devices are installed; fd.go has the calls on them
//	descriptor.go   the real file behind an open device; closes.go finds its last close
//	last_close.go   devices that end while they are still mapped
//	bypass.go       writes to a device that are not trapped
//	sockets.go      calls on sockets that a driver serves; ports.go for TCP and UDP, route_netlink.go for rtnetlink
//	park.go         calls that wait for an event
//	tracer*.go      keeps signals from interrupting calls that do not wait
//	stack.go        call stacks; tracer_breakpoints.go sees calls of functions that make no system call
//	process*.go     a program's memory; unmap.go has the calls that take registered memory away
//	activity.go     whether a process is at work, and what it may do
//	limit*.go       what happens when threads or descriptors run out
//	waiting.go      what a program's threads are asleep in
//	explain.go      causes for "softib why"
//	network.go      network namespaces
//
// # Threads
//
// Only these hold a thread of the operating system. None is tied to a device or to a waiting call.
//
//   - Each session has a receiver, which takes a call, serves it and answers it. If one call
//     takes long, a new receiver takes over, and the old one ends with that call.
//   - The tracer makes all ptrace requests. Others send it work through tracer.do. It never
//     waits for a receiver. It takes the fabric's lock at a breakpoint, so none who holds that may wait for it.
//   - In the keeper, each running program has a thread that installed its filter.
//
// The rest are goroutines that sleep in Go's poller or on a timer: the watcher (exits of processes,
// closes of pipes), the closeWatch, and each session's watchdog. A parked call has a goroutine only
// while it is tried again, or looks for a signal. Another now and then asks /proc which renames and links are over.
//
// # Locks
//
// A goroutine that holds one of these may take those below it, and never one above.
//
//	watcher.running       while the watcher's callbacks run
//	closeWatch.checking   while a device is checked and closed
//	session.placing       from choosing a number in the window until it is taken
//	the fabric's lock     taken by drivers, by Config.WithFabric and by Host.explain
//	threadTable.mu        a session's threads and processes
//	all other mutexes     each guards the fields beside it, briefly
//
// Drivers are called with no lock held, except that File.Close and the callback of a Pipe
// run under the first two.
//
// It may import vfs, hang, memmap, stack, deferred, dma, why and finding. All but this file is for Linux only.
package supervisor
