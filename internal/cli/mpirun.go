package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cli/job"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/launch"
	"github.com/softib/softib/internal/slurm"
)

func init() { registerTop(topicRun, newMPIRunCommand) }

func newMPIRunCommand() *cobra.Command {
	var m launch.Job
	cmd := &cobra.Command{
		Use:   "mpirun -n N [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Run an MPI program across the fabric's hosts",
		Long: `Mpirun starts the installed mpirun, of Open MPI, MPICH or Intel MPI, on a host
and with UCX held to the fabric. Ranks are dealt out over the hosts in turn.
Options for mpirun itself go after "--", before the program. With --hostfile or another
that names hosts, mpirun places the ranks as it does on a cluster. A UCX_ or OMPI_
variable that you have set keeps its value.

It uses the running fabric. If there is none, or a flag describes one, it starts a
private fabric that ends with the program.

` + exitStatusHelp,
		Example: `  softib mpirun -n 4 -- ./all-reduce
  softib mpirun -n 2 --hosts node1,node3 --mpirun mpirun.mpich -- ./ping-pong
  softib mpirun -n 8 -- --hostfile hosts ./solver
  softib mpirun -n 16 -f cluster.topo -- ./solver input.dat`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case m.Ranks < 1:
				return usagef("give the number of ranks, as in -n 4")
			case len(args) == 0:
				return usagef("name the program to run")
			}
			return nil
		},
	}
	fabric := addFabricFlags(cmd)
	fabric.addRecordFlag(cmd)
	describesFabric := anyChanged(cmd.Flags())
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.IntVarP(&m.Ranks, "np", "n", 0, "the `NUMBER` of ranks")
	flags.StringSliceVar(&m.Hosts, "hosts", nil, "the `HOSTS` to use, separated by commas (default: the first N)")
	flags.StringVar(&m.Mpirun, "mpirun", "mpirun", "the `PROGRAM` of the MPI that yours was built with")
	var timeout time.Duration
	addTimeoutFlag(cmd, &timeout)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		m.Args = args
		if m.Family, err = launch.Identify(m.Mpirun); err != nil {
			return ownFailure(err)
		}
		if m.Softib, err = os.Executable(); err != nil {
			return ownFailure(err)
		}
		run := func(dir string) error { return runMPI(cmd, &m, timeout, dir) }
		if !describesFabric() {
			if err := failForNewFindings(cmd, func() error { return run(control.Dir()) }); !errors.Is(err, control.ErrNotRunning) {
				return ownFailure(err)
			}
		}
		return ownFailure(withPrivateFabric(cmd, fabric, run))
	}
	return cmd
}

// runMPI starts mpirun on a host of the fabric in dir, where all the hosts' names resolve.
func runMPI(cmd *cobra.Command, m *launch.Job, timeout time.Duration, dir string) error {
	hosts, err := launchHosts(cmd.Context(), dir)
	if err != nil {
		return err
	}
	command, err := m.Command(hosts)
	if err != nil {
		return err
	}
	slurm.Conceal()
	return runWatchingFabric(cmd, &job.Job{Host: command.Host, Argv: command.Args, Env: command.Env, NoTerminal: true, Timeout: timeout}, dir)
}

// launchHosts lists the hosts of the fabric in dir.
func launchHosts(ctx context.Context, dir string) ([]launch.Host, error) {
	listed, err := inspect.ListHosts.Call(ctx, control.NewClient(dir), api.None{})
	if err != nil {
		return nil, err
	}
	var hosts []launch.Host
	for _, h := range listed {
		hosts = append(hosts, launch.Host{Name: h.Name, Address: h.Address, Part: h.Part, ConnectX: !slices.Contains(h.Models, plan.Generic.String())})
	}
	return hosts, nil
}

// anyChanged returns a test of whether any of the flags declared so far was given.
func anyChanged(flags *pflag.FlagSet) func() bool {
	var declared []*pflag.Flag
	flags.VisitAll(func(f *pflag.Flag) { declared = append(declared, f) })
	return func() bool { return slices.ContainsFunc(declared, func(f *pflag.Flag) bool { return f.Changed }) }
}
