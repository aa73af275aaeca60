package cli

import (
	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon"
)

func init() { register("", newSaveCommand) }

func newSaveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "save",
		Short: "Write the running fabric as a fabric file",
		Long: `Save writes the fabric as it is now, in YAML that "softib up -f" reads. Cables are where
they are now, at the rate that they run at. Those whose links are down are left out.`,
		Example: "  softib save -o degraded.yaml",
	}
	out := newPrinter(cmd)
	output := cmd.Flags().StringP("output", "o", "", "write to `FILE`, not to standard output")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		saved, err := call(cmd, daemon.SaveWithKeys, api.None{})
		if err != nil {
			return err
		}
		if saved.LeftOut > 0 {
			warnf(cmd, "left out %s with no link", count(saved.LeftOut, "cable"))
		}
		return out.printDocument("yaml", *output, []byte(saved.YAML), modeFor(saved.HasKeys))
	}
	return cmd
}
