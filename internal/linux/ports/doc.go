// Package ports gives each host its own TCP and UDP ports, with no network namespace.
//
// Programs keep their real sockets, and the kernel carries the data. We only choose the
// addresses. A socket has a name, which is the address that its program asked for, and a real
// address, which is the one that the kernel has:
//
//	The program binds          The kernel binds
//	0.0.0.0:80, or [::]:80     the host's own address, such as 127.1.0.3:80
//	any other address          that address
//	port 0                     as asked, since that port is unique on the machine
//
// If another host, another fabric or the machine has that real address, we take a spare
// loopback address, or failing that another port. A Table records all this, so that connect and
// sendto find the real address, and getsockname and getpeername give the name.
//
// Programs outside softib are not trapped. For them a forwarder listens on 127.0.0.1 and the
// machine's other addresses, and passes their traffic to the port's only server.
//
//	calls.go      the trapped calls
//	socket.go     our handle on a program's socket
//	table.go      who has which port, and how we learn that a socket was closed
//	bind.go       bind and listen; filter.go for wildcards with port 0
//	route.go      where an address leads; machine.go has the machine's own addresses
//	connect.go    connect; datagram.go has sendto
//	names.go      getsockname and getpeername
//	forward*.go   forwarders; forward_port.go decides which a port needs
//	retained.go   what we do where pidfd_getfd is forbidden
//
// # Threads and locks
//
// Calls arrive on the supervisor's threads. A timer looks for closed sockets, and each forwarder
// has goroutines of its own. Table.mu guards everything. It is held across system calls that
// do not block, and never across a call of the Fabric, which takes the fabric's lock.
//
// It may import supervisor and sockaddr. All but this file is for Linux only.
package ports
