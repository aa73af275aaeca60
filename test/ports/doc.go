// Package ports tests that each host has its own TCP and UDP ports, with Python's sockets and stock programs.
package ports
