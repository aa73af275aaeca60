package cli

import (
	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/ops"
)

func init() { registerTop(topicManage, newSaveCommand) }

func newSaveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "save",
		Short: "Write the running fabric as a fabric file",
		Long: `Save writes all that has been asked of the fabric, in YAML that "softib up -f" reads: its cables,
pulled and degraded ones too, its hosts, guests, managers, partitions, tenants, QoS and keys.
A file with a secret key is readable only by you.`,
		Example: "  softib save -o degraded.yaml",
	}
	out := newPrinter(cmd)
	output := cmd.Flags().StringP("output", "o", "", "write to `FILE`, not to standard output")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		saved, err := call(cmd, ops.SaveWithKeys, api.None{})
		if err != nil {
			return err
		}
		for _, warning := range saved.Warnings {
			warnf(cmd, "%s", warning)
		}
		return out.printDocument("yaml", *output, []byte(saved.YAML), modeFor(saved.HasKeys))
	}
	return cmd
}
