package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/monitoring"
	"github.com/softib/softib/internal/doctor"
	"github.com/softib/softib/topology"
)

func init() { registerTop(topicInspect, newDoctorCommand) }

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [-f FILE]... [--plan FILE]... [--html FILE] [--system]",
		Short: "Find what is wrong with a fabric, or with this machine",
		Long: `Name each fault of the running fabric, with its evidence and remedy. A healthy fabric gives no
output. The exit status is 1 if there is a fault.

With -f, check a real cluster from its files, with no fabric running. Several files combine: a
snapshot, the output of ibnetdiscover, iblinkinfo, ibqueryerrors and perfquery, the .lst, .db_csv
and .net_dump files of OpenSM and ibdiagnet, and Slurm's topology.conf. Two snapshots give rates.

The cables are judged by the shape that most of them follow, or with --plan by a sheet of cables
(CSV, XLSX or UFM's NDT) or a fabric file.

With --system, try what softib needs of this machine, and say what to change where it fails.
The exit status is then 1 if programs cannot run. A warning costs only a feature or some speed.`,
		Example: "  softib doctor\n  ibnetdiscover > cluster.topo && softib doctor -f cluster.topo\n  softib doctor -f cluster.topo --plan cables.xlsx --html report.html",
	}
	out := newPrinter(cmd)
	system := cmd.Flags().Bool("system", false, "check the kernel, seccomp, Yama, namespaces and libibverbs")
	files := cmd.Flags().StringArrayP("file", "f", nil, "check the cluster of this `FILE`, and not the running fabric; may be repeated")
	report := newDoctorReport(out)
	exclusive(cmd, "system", "file", "plan", "html")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *system {
			return checkSystem(out)
		}
		if err := report.check(*files); err != nil {
			return err
		}
		f, findings, err := diagnose(cmd, *files)
		if err != nil {
			return err
		}
		return report.write(*files, f, findings)
	}
	return cmd
}

// diagnose also returns the fabric of the files, if there are any.
func diagnose(cmd *cobra.Command, files []string) (*topology.Fabric, []doctor.Finding, error) {
	if len(files) == 0 {
		findings, err := call(cmd, monitoring.Doctor, api.None{})
		return nil, findings, err
	}
	cluster, err := loadCluster(cmd, files)
	if err != nil {
		return nil, nil, err
	}
	return (*topology.Fabric)(cluster.Fabric), doctor.ExamineFiles(cluster), nil
}

func placeName(node string, port int) string {
	if port == 0 {
		return node
	}
	return fmt.Sprintf("%s:%d", node, port)
}
