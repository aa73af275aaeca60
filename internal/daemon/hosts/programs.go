package hosts

// HostVariable is the environment variable that tells a program which host it is on.
const HostVariable = "SOFTIB_HOST"

// CommandsDir is the last name of the directory that a host's PATH begins with. It holds our ssh and scp.
const CommandsDir = "softib-commands"

// A ProgramInfo describes a running program that "softib exec" started.
type ProgramInfo struct {
	Host    string   `json:"host"`
	PID     int      `json:"pid"`
	Command []string `json:"command"`
}
