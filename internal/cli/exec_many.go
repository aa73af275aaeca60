package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/cli/job"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/launch"
)

// runOnMany runs a copy of a job on each host of the list in j.Host.
func runOnMany(cmd *cobra.Command, j job.Job) error {
	hosts, err := launchHosts(cmd.Context(), control.Dir())
	if err != nil {
		return err
	}
	ranks, err := launch.Ranks(j.Host, hosts)
	if err != nil {
		return err
	}
	group := job.Group{Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
	for _, rank := range ranks {
		j.Host, j.Env = rank.Host, rank.Env
		group.Jobs = append(group.Jobs, j)
	}
	failure := group.Run(cmd.Context(), control.Dir())
	if failure == nil {
		return nil
	}
	err = ownFailure(jobError(failure.Job, failure.Exit, failure.Err))
	var status exitStatus
	switch {
	case cmd.Context().Err() != nil && (errors.As(err, &status) || errors.Is(err, context.Canceled)): // the user has ended them all
		return err
	case errors.As(err, &status):
		err = statusError{fmt.Errorf("%s exited with status %d", j.Argv[0], int(status)), int(status)}
	}
	failed, _ := errors.AsType[statusError](err)
	message := fmt.Sprintf("%s: %v", failure.Job.Host, failed)
	if failure.Others > 0 {
		message += "; the others were ended"
	}
	return statusError{errors.New(message), failed.status}
}
