package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon"
)

func init() { registerTop(topicRun, newRunCommand) }

func newRunCommand() *cobra.Command {
	var j jobFlags
	cmd := &cobra.Command{
		Use:   "run [flags] [-- COMMAND [ARGUMENT...]]",
		Short: "Run a program on a private fabric that ends with it",
		Long: `Run starts a fabric, runs a program on one of its hosts, and then ends the fabric and
whatever else runs on it. The program may call "softib exec" and the other commands,
which reach its own fabric. Any number of runs can go on side by side.

In a fabric that is in parts, as under srun, part 1 runs the program and the others end with it.

` + exitStatusHelp,
		Example: `  softib run -- ibv_devinfo
  softib run -f cluster.topo --host gpu017 -- iblinkinfo
  softib run -- ./my-rdma-test.sh`,
		Args: cobra.ArbitraryArgs,
	}
	fabric := addFabricFlags(cmd)
	fabric.addRecordFlag(cmd)
	j.addFlags(cmd)
	addTimeoutFlag(cmd, &j.Timeout)
	cmd.Flags().StringVar(&j.Host, "host", "", "run on the host with this `NAME` (default: the first)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		j.setCommand(args)
		j.Shell = len(args) == 0
		return ownFailure(withPrivateFabric(cmd, fabric, func(dir string) error { return runWatchingFabric(cmd, &j.Job, dir) }))
	}
	return cmd
}

// withPrivateFabric calls use with the directory of a fabric that lasts until use returns.
func withPrivateFabric(cmd *cobra.Command, fabric *fabricFlags, use func(dir string) error) error {
	return withInstance(cmd, fabric, func(in *daemon.Instance) error { return use(in.Dir) })
}

func withInstance(cmd *cobra.Command, fabric *fabricFlags, use func(*daemon.Instance) error) error {
	opts, err := fabric.load(cmd)
	if err != nil {
		return err
	}
	if err := fabric.checkRecording(&opts); err != nil {
		return err
	}
	if opts.Parts != nil {
		opts.Parts.Wait, use = partsPatience, onFirstPart(cmd.Context(), use)
	}
	dir, err := os.MkdirTemp("", "softib-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	in, err := startInstance(cmd, opts, dir)
	if err != nil {
		return err
	}
	// The program may itself call "softib down".
	used, closed := make(chan struct{}), make(chan error)
	go func() {
		select {
		case <-used:
		case <-in.Done:
		}
		closed <- in.Close()
	}()
	err = fabric.recording(cmd, in, use)
	close(used)
	if err = errors.Join(err, <-closed); err != nil {
		return err
	}
	return failForFindings(new(in.Findings.Report()).Failures())
}

// partsPatience is how long a private fabric waits for all its parts to start.
const partsPatience = 5 * time.Minute

// onFirstPart has part 1 call use, while the others carry their share of the fabric.
func onFirstPart(ctx context.Context, use func(*daemon.Instance) error) func(*daemon.Instance) error {
	return func(in *daemon.Instance) error {
		if in.Peers.Parts.Part != 0 {
			return in.Peers.AwaitLeader(ctx)
		}
		defer in.StopOtherParts(context.WithoutCancel(ctx))
		return use(in)
	}
}
