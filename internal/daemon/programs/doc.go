// Package programs is both ends of the route by which "softib exec" runs a program on a host: it passes
// the program's standard files and signals one way, and its exit status the other.
//
//	server_linux.go  the fabric's end, and the protocol
//	client_linux.go  the command's end
//	relay_linux.go   input and output in frames, for a host in another part
//
// Each program has the goroutine of its request, which waits for it, and one that reads the client's
// frames. A relay adds one for each standard file. The package imports hosts, peers and what lies below them.
package programs
