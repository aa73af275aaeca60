package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cli/detach"
	"github.com/softib/softib/internal/daemon/storage"
	"github.com/softib/softib/internal/ops"
)

// The exit statuses of softib itself.
const (
	statusFailure     = 1
	statusUsage       = 2
	statusInterrupted = 130
	// statusDetachedUsage is how the child of "up -d" tells its starter of statusUsage. A Go panic also exits with 2.
	statusDetachedUsage = 64
	// statusOwnFailure replaces statusFailure in commands that pass on a program's status.
	statusOwnFailure = 125
)

// An exitStatus ends the process with that status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A statusError is printed like any other, and ends the process with its own status.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// ownFailure gives an error of softib's the status 125, so that it is not taken for the program's.
func ownFailure(err error) error {
	if err == nil || errors.As(err, new(statusError)) {
		return err
	}
	return statusError{err, statusOwnFailure}
}

// A usageError is a mistake in the command line. It is followed by a pointer to the help.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// flagAdvice ends the errors that have these codes. The routes' own texts name no flag, because the console shows them too.
var flagAdvice = map[string]string{
	ops.CodeAlwaysInDefault: `, with "softib sm partition add default --limited"`,
	ops.CodeNotIsolated:     `; start the fabric with "softib up --isolate"`,
	storage.CodeBadSocket:   "; choose another with --socket",
}

// reportError prints err for the user and returns the exit status that goes with it.
func reportError(cmd *cobra.Command, err error) int {
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, context.Canceled):
		return statusInterrupted
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "softib:", safeLines(err.Error())+flagAdvice[api.CodeOf(err)])
	if errors.As(err, new(usageError)) {
		fmt.Fprintf(cmd.ErrOrStderr(), "Usage: %s\nSee \"%s --help\".\n", cmd.UseLine(), cmd.CommandPath())
		if detach.IsChild() {
			return statusDetachedUsage
		}
		return statusUsage
	}
	if special := new(statusError); errors.As(err, special) {
		return special.status
	}
	return statusFailure
}

// warnf tells the user of something that does not stop the command.
func warnf(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "softib: warning:", safeLines(fmt.Sprintf(format, args...)))
}
