package demo

import "context"

// A Workload is one step of the demo.
type Workload struct {
	Title string
	// Command is how a user would do the same, if it is a command.
	Command string
	Run     func(context.Context) (output string, err error)
}
