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
		Use:   "doctor [-f FILE | --system]",
		Short: "Find what is wrong with a fabric, or with this machine",
		Long: `Name each fault of the running fabric, with its evidence and remedy. A healthy fabric gives no
output. With -f, check the cabling in a dump of a real cluster, with no fabric running. The exit
status is 1 if there is a fault.

With --system, try what softib needs of this machine, and say what to change where it fails.
The exit status is then 1 if programs cannot run. A warning costs only a feature or some speed.`,
		Example: "  softib doctor\n  ibnetdiscover > cluster.topo && softib doctor -f cluster.topo",
	}
	out := newPrinter(cmd)
	system := cmd.Flags().Bool("system", false, "check the kernel, seccomp, Yama, namespaces and libibverbs")
	file := cmd.Flags().StringP("file", "f", "", "check this fabric `FILE`, and not the running fabric")
	exclusive(cmd, "system", "file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *system {
			return checkSystem(out)
		}
		findings, err := diagnose(cmd, *file)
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

func diagnose(cmd *cobra.Command, file string) ([]doctor.Finding, error) {
	if file == "" {
		return call(cmd, monitoring.Doctor, api.None{})
	}
	f, err := loadFabric(cmd, file)
	if err != nil {
		return nil, err
	}
	return doctor.Examine(f, nil), nil
}

func placeName(node string, port int) string {
	if port == 0 {
		return node
	}
	return fmt.Sprintf("%s:%d", node, port)
}
