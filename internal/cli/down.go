package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/daemon/control"
)

func init() { registerTop(topicRun, newDownCommand) }

func newDownCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "down",
		Short: "End the running fabric and its programs",
		Long: `Down ends the fabric and every program on its hosts, and returns when they are gone.
It succeeds if no fabric is running, so that a script can always call it. If the fabric was
started with --strict=fail and has found a mistake, it prints the warnings and exits with 3.`,
	}
	out := newPrinter(cmd)
	onlyThisPart := cmd.Flags().Bool("this-part", false, "in a fabric that is in parts, end only this one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		shown := startProgress(cmd, "Ending the fabric")
		report, err := daemon.Down(cmd.Context(), control.NewClient(control.Dir()), *onlyThisPart)
		shown.stop()
		if err != nil && !errors.Is(err, control.ErrNotRunning) {
			return err
		}
		result := struct {
			WasRunning bool `json:"was_running"`
		}{err == nil}
		err = out.print(result, func(p *page) {
			switch {
			case !result.WasRunning:
				p.linef("No fabric is running in %s.", control.Dir())
			case *onlyThisPart:
				p.linef("This part is down.")
			default:
				p.linef("The fabric is down.")
			}
		})
		if err != nil || report.Failures() == 0 {
			return err
		}
		printWarnings(cmd, report)
		return failForFindings(report.Failures())
	}
	return cmd
}
