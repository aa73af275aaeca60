// Package daemon starts and stops a running fabric with its services, and serves their routes on the
// control socket. services.go lists the services; each has a package below this one. Package api
// explains how a route is declared. This package may import everything but cli and console.
package daemon
