// Package cli is the softib command line. It may import any other package, and only main
// packages and tests import it.
//
// Each command has a file that calls register or registerTop from init. A command parses its arguments,
// calls the route or the package that does the work, and prints through a printer, which gives it
// --json and text that is safe for a terminal. Its Use line also checks its arguments.
//
// These files serve all commands:
//
//	root.go          the tree of commands
//	call.go          calls a route of the running fabric
//	usage.go         mistakes in a command line, with synopsis.go and complete.go
//	request_flag.go  flags that a route's request checks; flag_values.go checks the rest by type
//	input.go         reads fabric files; output.go writes results
//	printer.go       tables and JSON, with text.go and progress.go
//	errors.go        messages and exit statuses
//
// The packages below it hold what a command does beyond that: job, detach and demo.
package cli
