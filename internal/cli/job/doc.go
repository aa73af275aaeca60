// Package job runs a program on a host as if it were this process's own child. The program gets our
// standard files or a terminal, our other open files, environment, directory, umask, limits, niceness
// and affinity, and the signals that we are sent. A Group runs many, and labels their output.
//
// One goroutine passes on signals. With a terminal, two more copy its input and output, and
// terminal.mu guards its settings. Each job of a group has a goroutine that waits for it and two that copy
// its output; groupRun.mu guards the list of those that run. The package imports daemon/programs and daemon/control.
package job
