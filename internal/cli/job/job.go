package job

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
}
