package job

import (
	"errors"
	"time"
)

// ErrTimeout says that a job was ended because its time had run out.
var ErrTimeout = errors.New("timed out")

// A Job is a program to run on a host.
type Job struct {
	// Host is empty for the first host.
	Host string
	Argv []string
	// Env holds NAME=VALUE settings that replace this process's own.
	Env []string
	// ForceTerminal and NoTerminal override the guess of whether the program wants a terminal.
	ForceTerminal, NoTerminal bool
	// NoInput gives the program /dev/null for its input.
	NoInput bool
	// Login starts the program as an ssh server would: in the home directory, with Env for its
	// whole environment, and without our limits and extra files.
	Login bool
	// Shell says that the program is a shell for a person, to which Ctrl-C is an everyday key.
	Shell bool
	// OnInterrupt, if set, is called before the program is sent a signal that asks it to end, or Ctrl-C.
	OnInterrupt func()
	// Timeout, unless it is 0, is how long the program may run. Run then ends it, and returns ErrTimeout.
	Timeout time.Duration
}
