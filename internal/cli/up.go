package cli

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/cli/detach"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/topology"
)

func init() { registerTop(topicRun, newUpCommand) }

func newUpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a fabric",
		Long: `Up starts a fabric and brings its subnet up. It then runs until it is interrupted or
"softib down" is called. With -d it returns when the subnet is up, and the fabric logs to
the file "log" in its directory.

SOFTIB_DIR names that directory. Give each fabric its own to run several at once.`,
		Example: `  softib up -d
  softib up -d -f cluster.topo`,
	}
	fabric, out := addFabricFlags(cmd), newPrinter(cmd)
	background := cmd.Flags().BoolP("detach", "d", false, "run in the background, and return when the subnet is up")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *background && !detach.IsChild() {
			return startDetached(cmd)
		}
		return up(cmd, fabric, out)
	}
	return cmd
}

func up(cmd *cobra.Command, fabric *fabricFlags, out *printer) error {
	opts, err := fabric.load(cmd)
	if err != nil {
		return err
	}
	ready := func() {}
	if detach.IsChild() {
		if ready, err = leaveStarter(cmd); err != nil {
			return err
		}
	}
	hangup := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangup, syscall.SIGHUP)
	}
	in, err := startInstance(cmd, opts, control.Dir())
	if err != nil {
		return err
	}
	status := in.Status(cmd.Context())
	err = out.print(status, func(p *page) {
		if away := partsAway(status); away != "" {
			p.linef("Part %d of %d is up. Still to join: %s.", opts.Parts.Part+1, len(status.Parts), away)
			return
		}
		p.linef("The fabric is up: %s, %s, %s.", plural.Count(status.Hosts, "host"), plural.Count(status.Switches, "switch"), plural.Count(status.Links, "link"))
		if n := len(opts.Topology.Subnets()); n > 1 && opts.Topology.Count(topology.Router) > 0 {
			p.linef("It has %d subnets and %s.", n, plural.Count(opts.Topology.Count(topology.Router), "router"))
		} else if n > 1 {
			p.linef("It has %d separate subnets: no switch joins them, so each needs its own manager.", n)
		}
	})
	if err != nil {
		return errors.Join(err, in.Close())
	}
	ready()
	select {
	case <-cmd.Context().Done():
	case <-in.Done:
	case <-hangup:
	}
	return in.Close()
}

// startDetached passes on the exit status of a child that has already said what went wrong.
func startDetached(cmd *cobra.Command) error {
	err := detach.Start(cmd.Context(), control.Dir())
	if ended, ok := errors.AsType[*exec.ExitError](err); ok {
		switch status := ended.ExitCode(); status {
		case statusFailure, statusInterrupted:
			return exitStatus(status)
		case statusDetachedUsage:
			return exitStatus(statusUsage)
		}
	}
	return err
}

// leaveStarter has cmd write to the starter until ready is called, and then to the log.
func leaveStarter(cmd *cobra.Command) (ready func(), err error) {
	stdout, stderr, release, err := detach.Leave(control.Dir())
	if err != nil {
		return nil, err
	}
	cmd.SetOut(stdout)
	cmd.SetErr(stderr)
	return func() {
		cmd.SetOut(os.Stdout)
		cmd.SetErr(os.Stderr)
		release()
	}, nil
}
