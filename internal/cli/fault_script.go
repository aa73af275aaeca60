package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon/scripts"
)

func init() { register("fault", newFaultScriptCommand) }

func newFaultScriptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "script FILE", Short: "Cut, restore and degrade cables at set times",
		Long: `Script carries out the faults of a simulator's scenario on the running fabric, by the wall
clock, and returns after the last. It checks them all first, and uses no other section.

  version: 1
  faults:
    - {at: 2s, down: leaf1:3}
    - {at: 5s, up: leaf1:3}`,
		Example: "  softib fault script cut.yaml &",
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		script, err := readDocument(args)
		if err != nil {
			return err
		}
		shown := startProgress(cmd, "Running the script")
		steps, err := call(cmd, scripts.Run, script)
		shown.stop()
		if err != nil {
			return err
		}
		return out.print(steps, func(p *page) {
			p.row("DUE", "DONE", "ACTION", "TARGET")
			for _, s := range steps {
				p.row(s.At, s.Done.Round(time.Millisecond), s.Action, s.Target)
			}
		})
	}
	return cmd
}
