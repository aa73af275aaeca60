// Package host is what a host's kernel would be to the Go programs on it: it groups a fabric's
// adapters into hosts, gives each a connection manager when it first needs one, and keeps the
// static table of names and addresses that stands in for DNS and ARP.
//
// It is also the private way between the public packages: see Hidden. Unless a comment says
// otherwise, every call is made inside the fabric's lock. It may import ibcm and fabric.
package host
