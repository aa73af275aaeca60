package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/storage"
	"github.com/softib/softib/internal/plural"
)

func init() {
	registerTop(topicServices, group("san", "See and change the Fibre Channel SAN behind the gateways"))
	register("san", group("link", "Pull and plug Fibre Channel cables"))
	register("san link", func() *cobra.Command { return newSANLinkCommand(false, "Pull") })
	register("san link", func() *cobra.Command { return newSANLinkCommand(true, "Plug") })
	register("san", newSANCaptureCommand)
	register("san", func() *cobra.Command {
		return newListing(storage.SANStatus, "status", "List the cables, and the ports that are logged in", func(p *page, san storage.SANInfo) {
			printSANCables(p, san.Cables)
			p.linef("")
			p.row("OWNER", "CABLE", "ADDRESS", "WWPN", "WWNN")
			for _, l := range san.Logins {
				p.row(l.Owner, l.Cable, l.Address, l.WWPN, l.WWNN)
			}
		})
	})
}

func printSANCables(p *page, cables []storage.SANCable) {
	p.row("CABLE", "STATE", "FRAMES")
	for _, c := range cables {
		p.row(c.Name, upOrDown(c.Up), c.Frames)
	}
}

func newSANLinkCommand(up bool, verb string) *cobra.Command {
	cmd := &cobra.Command{Use: upOrDown(up) + " DEVICE[:PORT]", Short: verb + " the cables of a gateway or an array"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cables, err := call(cmd, storage.SetSANCable, storage.SANCable{Name: args[0], Up: up})
		if err != nil {
			return err
		}
		return out.print(cables, func(p *page) { printSANCables(p, cables) })
	}
	return cmd
}

func newSANCaptureCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "capture -w FILE", Short: "Record the frames at the switch as pcap, until interrupted"}
	out := newPrinter(cmd)
	path := cmd.Flags().StringP("write", "w", "", "write to this `FILE`, or to standard output if it is -")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *path == "" {
			return usageError{errors.New("give a file with -w")}
		}
		var file *os.File
		result, err := storage.CaptureSAN(cmd.Context(), control.NewClient(control.Dir()), func() (w io.Writer, err error) {
			if w = cmd.OutOrStdout(); *path == "-" {
				cmd.SetOut(cmd.ErrOrStderr())
			} else if file, err = os.Create(*path); err == nil {
				w = file
			} else {
				return nil, err
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "Capturing at the Fibre Channel switch; interrupt to stop.")
			return w, nil
		})
		if file != nil {
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			return err
		}
		if result.Lost > 0 {
			warnf(cmd, "%s passed too fast to be recorded", plural.Count(int(result.Lost), "frame"))
		}
		return out.print(result, func(p *page) { p.linef("Captured %s.", plural.Count(int(result.Frames), "frame")) })
	}
	return cmd
}
