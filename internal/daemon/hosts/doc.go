// Package hosts turns the hosts of a fabric into machines that run programs. On a host's first use it
// builds that host's devices and files. It starts programs there under the supervisor, and lists them.
// Only Linux can do so; elsewhere there are no programs.
//
// Requests come on any goroutine. Service.mu guards the tables of hosts and programs, and is taken
// before the fabric's lock. One goroutine writes the failures that no program is told of to the log.
// Another, the watchdog, looks for programs that wait in vain.
//
// The package imports service, the packages under internal/linux, and what lies below them.
package hosts
