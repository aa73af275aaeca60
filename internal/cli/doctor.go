package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/monitoring"
	"github.com/softib/softib/internal/doctor"
)

func init() { registerTop(topicInspect, newDoctorCommand) }

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [-f FILE]... [--system]",
		Short: "Find what is wrong with a fabric, or with this machine",
		Long: `Name each fault of the running fabric, with its evidence and remedy. A healthy fabric gives no
output. The exit status is 1 if there is a fault.

With -f, check a real cluster from its files, with no fabric running. Several files combine: a
snapshot, the output of ibnetdiscover, iblinkinfo, ibqueryerrors and perfquery, the .lst, .db_csv
and .net_dump files of OpenSM and ibdiagnet, and Slurm's topology.conf. Two snapshots give rates.

With --system, try what softib needs of this machine, and say what to change where it fails.
The exit status is then 1 if programs cannot run. A warning costs only a feature or some speed.`,
		Example: "  softib doctor\n  ibnetdiscover > cluster.topo && softib doctor -f cluster.topo",
	}
	out := newPrinter(cmd)
	system := cmd.Flags().Bool("system", false, "check the kernel, seccomp, Yama, namespaces and libibverbs")
	files := cmd.Flags().StringArrayP("file", "f", nil, "check the cluster of this `FILE`, and not the running fabric; may be repeated")
	exclusive(cmd, "system", "file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *system {
			return checkSystem(out)
		}
		findings, err := diagnose(cmd, *files)
		if err == nil {
			err = out.print(findings, func(p *page) {
				for _, f := range findings {
					p.linef("%s: %s", placeName(f.Node, f.Port), f.Kind)
					p.linef("  Evidence: %s.", f.Evidence)
					p.linef("  Remedy:   %s", f.Remedy)
				}
			})
		}
		if err == nil && len(findings) > 0 {
			return exitStatus(statusFailure)
		}
		return err
	}
	return cmd
}

func diagnose(cmd *cobra.Command, files []string) ([]doctor.Finding, error) {
	if len(files) == 0 {
		return call(cmd, monitoring.Doctor, api.None{})
	}
	cluster, err := loadCluster(cmd, files)
	if err != nil {
		return nil, err
	}
	return doctor.ExamineFiles(cluster), nil
}

func placeName(node string, port int) string {
	if port == 0 {
		return node
	}
	return fmt.Sprintf("%s:%d", node, port)
}
