package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cli/job"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/inspect"
)

func init() { register("", newMPIRunCommand) }

func newMPIRunCommand() *cobra.Command {
	var m mpiJob
	cmd := &cobra.Command{
		Use:   "mpirun -n N [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Run an MPI program across the fabric's hosts",
		Long: `Mpirun starts the installed mpirun, of Open MPI or MPICH, with "softib exec" as its
launcher and with UCX held to the fabric. Ranks are dealt out over the hosts in turn.
Options for mpirun itself go after "--", before the program. A UCX_, OMPI_ or HYDRA_
variable that you have set keeps its value.

It uses the running fabric. If there is none, or a flag describes one, it starts a
private fabric that ends with the program.

` + exitStatusHelp,
		Example: `  softib mpirun -n 4 -- ./all-reduce
  softib mpirun -n 2 --hosts node1,node3 --mpirun mpirun.mpich -- ./ping-pong
  softib mpirun -n 16 -f cluster.topo -- ./solver input.dat`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case m.ranks < 1:
				return usagef("give the number of ranks, as in -n 4")
			case len(args) == 0:
				return usagef("name the program to run")
			}
			return nil
		},
	}
	fabric := addFabricFlags(cmd)
	describesFabric := anyChanged(cmd.Flags())
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.IntVarP(&m.ranks, "np", "n", 0, "the `NUMBER` of ranks")
	flags.StringSliceVar(&m.hosts, "hosts", nil, "the `HOSTS` to use, separated by commas (default: the first N)")
	flags.StringVar(&m.mpirun, "mpirun", "mpirun", "the `PROGRAM` of the MPI that yours was built with")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m.program = args
		if err := m.identify(); err != nil {
			return ownFailure(err)
		}
		run := func(dir string) error { return m.run(cmd, dir) }
		if !describesFabric() {
			if err := run(control.Dir()); !errors.Is(err, control.ErrNotRunning) {
				return ownFailure(err)
			}
		}
		return ownFailure(withPrivateFabric(cmd, fabric, run))
	}
	return cmd
}

// identify finds out which MPI the launcher belongs to.
func (m *mpiJob) identify() error {
	version, err := exec.Command(m.mpirun, "--version").CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is not installed; install Open MPI or MPICH, or name its mpirun with --mpirun", m.mpirun)
	}
	if m.family = familyOf(string(version)); m.family == nil {
		return fmt.Errorf("%s is neither Open MPI's nor MPICH's; with --version it printed %.200q", m.mpirun, version)
	}
	return nil
}

// run starts mpirun on the first of the job's hosts, where all their names resolve.
func (m *mpiJob) run(cmd *cobra.Command, dir string) error {
	all, err := inspect.ListHosts.Call(cmd.Context(), control.NewClient(dir), api.None{})
	if err != nil {
		return err
	}
	if err := m.chooseHosts(all); err != nil {
		return err
	}
	if m.softib, err = os.Executable(); err != nil {
		return err
	}
	return runJob(cmd, &job.Job{Host: m.hosts[0], Argv: m.commandLine(), Env: m.environment(), NoTerminal: true}, dir)
}

func (m *mpiJob) chooseHosts(all []inspect.HostInfo) error {
	if len(all) == 0 {
		return errors.New("the fabric has no hosts")
	}
	m.isolated = !all[0].Address.IsLoopback()
	if len(m.hosts) == 0 {
		for _, h := range all[:min(m.ranks, len(all))] {
			m.hosts = append(m.hosts, h.Name)
		}
		return nil
	}
	for i, name := range m.hosts {
		switch {
		case !slices.ContainsFunc(all, func(h inspect.HostInfo) bool { return h.Name == name }):
			return fmt.Errorf("there is no host %q; \"softib hosts\" lists the hosts", name)
		case slices.Contains(m.hosts[:i], name):
			return fmt.Errorf("--hosts names %s twice; for several ranks on a host, raise -n", name)
		}
	}
	return nil
}
