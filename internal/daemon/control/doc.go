// Package control owns a running fabric's directory and the control socket in it: it claims them,
// lets only their owner connect, and gives commands a client. It claims the fabric's state folder too.
// It imports only api.
package control
