package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/storage"
	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/topology"
)

func init() {
	registerTop(topicServices, group("disk", "Use a disk across the fabric, by SRP or iSER"))
	register("disk", newDiskAttachCommand)
	register("disk", newDiskListCommand)
	register("disk", newDiskDiscoverCommand)
	register("disk", newDiskCreateCommand)
	register("disk", func() *cobra.Command {
		return newDiskChange(storage.DetachDisk, "detach NAME", "Log out of a disk; requests under way fail", "%s is detached.")
	})
	register("disk", func() *cobra.Command {
		return newDiskChange(storage.ResetDisk, "reset NAME", "Reset a disk's logical unit, by task management", "%s is reset.")
	})
}

func newDiskAttachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "attach HOST URL", Short: "Log a host in to a LUN, and serve it as NBD on a Unix socket",
		Long: `Attach logs a host in to a LUN on every path, and prints the URI of an NBD socket that
qemu-img, qemu-io and fio can use. The disk stays until it is detached or the fabric ends.

URL is srp://TARGET/LUN or iser://HOST[:PORT]/IQN/LUN. An array behind a Fibre Channel
gateway is an SRP target.`,
		Example: `  qemu-img info "$(softib disk attach node1 srp://storage1/0)"
  softib disk attach node1 iser://storage1/iqn.2026-01.example.softib:storage1/0 --socket disk.sock`,
	}
	var req storage.DiskRequest
	out, flags := newPrinter(cmd), cmd.Flags()
	flags.StringVar(&req.Name, "name", "", "call the disk `NAME` (default: HOST-disk0 and so on)")
	flags.StringVar(&req.Socket, "socket", "", "put the socket at `PATH` (default: in SOFTIB_DIR)")
	flags.StringVar(&req.Partition, "partition", "", "connect in this `PARTITION`, by name or key")
	flags.DurationVar(&req.Timeout, "timeout", storage.DefaultDiskTimeout, "fail a request after this `TIME` with no path")
	flags.BoolVar(&req.ReadOnly, "read-only", false, "refuse writes")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if req.Timeout <= 0 {
			return usageError{errors.New("--timeout must be more than zero")}
		}
		if req.Host, req.URL = args[0], args[1]; req.Socket != "" {
			if req.Socket, err = filepath.Abs(req.Socket); err != nil {
				return err
			}
		}
		disk, err := call(cmd, storage.AttachDisk, req)
		if err != nil {
			return err
		}
		return out.print(disk, func(p *page) { p.linef("%s", disk.NBD) })
	}
	return cmd
}

func newDiskChange(route api.Route[storage.DiskRequest, storage.DiskInfo], use, short, done string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		disk, err := call(cmd, route, storage.DiskRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return out.print(disk, func(p *page) { p.linef(done, disk.Name) })
	}
	return cmd
}

func newDiskListCommand() *cobra.Command {
	return newListing(storage.ListDisks, "list", "List the attached disks and their paths", func(p *page, disks []storage.DiskInfo) {
		if len(disks) == 0 {
			p.linef("No disk is attached.")
		}
		for _, d := range disks {
			access := ""
			if d.ReadOnly {
				access = ", read-only"
			}
			p.linef("%s on %s: %s, %v%s, at %s", d.Name, d.Host, d.URL, topology.Size(d.Size), access, d.NBD)
			for _, path := range d.Paths {
				p.row("  "+path.Name, upOrDown(path.Up), plural.Count(int(path.Commands), "command"), plural.Count(path.Failures, "failure"), path.Problem)
			}
		}
	})
}

func newDiskDiscoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "discover HOST", Short: "List the SRP targets that a host reaches"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := call(cmd, storage.DiscoverTargets, storage.DiskRequest{Host: args[0]})
		if err != nil {
			return err
		}
		return out.print(targets, func(p *page) {
			if len(targets) == 0 {
				p.linef("No SRP target answers.")
				return
			}
			p.row("TARGET", "FROM", "GID", "P_KEY")
			for _, t := range targets {
				p.row(t.Name, t.From, t.GID, t.PKey)
			}
		})
	}
	return cmd
}

func newDiskCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create FILE SIZE", Short: "Make a sparse raw image; a file that exists is left alone",
		Example: "  softib disk create data.img 10GiB",
	}
	out := newPrinter(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var size topology.Size
		if err := size.UnmarshalText([]byte(args[1])); err != nil {
			return usageError{err}
		}
		if size == 0 || size%512 != 0 {
			return usageError{fmt.Errorf("%v is not one or more blocks of 512 bytes", size)}
		}
		if err := scsi.CreateImage(args[0], int64(size)); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists already, and is left as it is", args[0])
		} else if err != nil {
			return err
		}
		return out.print(map[string]any{"file": args[0], "size": int64(size)}, func(p *page) { p.linef("Made %s, of %v.", args[0], size) })
	}
	return cmd
}
