// Package job runs a program on a host as if it were this process's own child. The program gets our
// standard files or a terminal, our environment, directory and umask, and the signals that we are sent.
//
// One goroutine passes on signals. With a terminal, two more copy its input and output, and
// terminal.mu guards its settings. The package imports daemon/programs and daemon/control.
package job
