package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cli/job"
	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/hosts"
)

// runWatchingFabric is runJob, with a warning if the job succeeds although its middleware has not used the fabric.
func runWatchingFabric(cmd *cobra.Command, j *job.Job, dir string) error {
	client := control.NewClient(dir)
	before, err := hosts.ListActivity.Call(cmd.Context(), client, api.None{})
	if err != nil {
		return err
	}
	if err := runExplainingWaits(cmd, j, dir); err != nil {
		return err
	}
	after, _ := hosts.ListActivity.Call(context.WithoutCancel(cmd.Context()), client, api.None{}) // the job may have ended the fabric
	if idle, names := hosts.Bypassed(before, after); idle != nil {
		warnf(cmd, "%s ran on %s, but no data crossed the fabric: any messages between those hosts went by TCP or shared memory. "+
			"Look for a setting that chooses the transport, such as UCX_TLS, FI_PROVIDER or --mca btl, or carry TCP on the fabric with --isolate",
			strings.Join(names, " and "), hostlist.Compress(idle))
	}
	return nil
}
