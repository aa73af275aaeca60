package cli

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/storage"
)

func init() {
	registerTop(topicServices, group("nfs", "Carry NFS across the fabric by RPC-over-RDMA"))
	register("nfs", newNFSExportCommand)
	register("nfs", newNFSImportCommand)
	register("nfs", func() *cobra.Command {
		cmd := &cobra.Command{Use: "stop NAME", Short: "Stop an export or an import"}
		return runsNFS(cmd, storage.StopNFS, func(args []string) storage.NFSProxy { return storage.NFSProxy{Name: args[0]} },
			func(p storage.NFSProxy) string { return p.Name + " is stopped." })
	})
	register("nfs", func() *cobra.Command {
		return newListing(storage.ListNFS, "list", "List the exports and imports", func(p *page, proxies []storage.NFSProxy) {
			if len(proxies) == 0 {
				p.linef("There is no export or import.")
				return
			}
			p.row("NAME", "HOST", "TCP", "RDMA")
			for _, proxy := range proxies {
				p.row(proxy.Name, proxy.Host, proxy.TCP, proxy.RDMA)
			}
		})
	})
}

func runsNFS(cmd *cobra.Command, route api.Route[storage.NFSProxy, storage.NFSProxy],
	request func(args []string) storage.NFSProxy, text func(storage.NFSProxy) string,
) *cobra.Command {
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		proxy, err := call(cmd, route, request(args))
		if err != nil {
			return err
		}
		return out.print(proxy, func(p *page) { p.linef("%s", text(proxy)) })
	}
	return cmd
}

// addressFlag adds a flag for [IP:]PORT, where the address is the loopback unless it is given.
func addressFlag(cmd *cobra.Command, to *netip.AddrPort, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		full := strings.TrimPrefix(text, "localhost:")
		if !strings.Contains(full, ":") {
			full = "127.0.0.1:" + full
		}
		if *to, err = netip.ParseAddrPort(full); err != nil {
			return fmt.Errorf("%q is not a port, or an IP address and a port", text)
		}
		return nil
	})
}

func newNFSExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export HOST[:PORT]", Short: "Take NFS over RDMA on a host, and pass it to a server that speaks TCP",
		Example: "  softib nfs export storage1 --server 2049 --mount 20048",
	}
	req := storage.NFSProxy{TCP: netip.MustParseAddrPort("127.0.0.1:2049")}
	addressFlag(cmd, &req.TCP, "server", "the NFS server's `[IP:]PORT` (default 127.0.0.1:2049)")
	addressFlag(cmd, &req.Mount, "mount", "the `[IP:]PORT` of its MOUNT service, for NFSv3 (default: as --server)")
	return runsNFS(cmd, storage.ExportNFS, func(args []string) storage.NFSProxy {
		req.RDMA = args[0]
		req.Host, _, _ = strings.Cut(req.RDMA, ":")
		return req
	}, func(p storage.NFSProxy) string { return fmt.Sprintf("%s passes %s to %v.", p.Name, p.RDMA, p.TCP) })
}

func newNFSImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import HOST SERVER[:PORT]", Short: "Give a host's NFS clients a TCP port that leads to an export",
		Long:    "Import listens for NFS clients, and prints its address. That one port serves both NFS and MOUNT.",
		Example: "  softib nfs import node1 storage1 --listen 3049\n  nfs-ls 'nfs://127.0.0.1/data?nfsport=3049&mountport=3049'",
	}
	req := storage.NFSProxy{TCP: netip.MustParseAddrPort("127.0.0.1:0")}
	addressFlag(cmd, &req.TCP, "listen", "listen at this `[IP:]PORT` (default: a free port of 127.0.0.1)")
	cmd.Flags().StringVar(&req.Partition, "partition", "", "connect in this `PARTITION`, by name or key")
	return runsNFS(cmd, storage.ImportNFS, func(args []string) storage.NFSProxy {
		req.Host, req.RDMA = args[0], args[1]
		return req
	}, func(p storage.NFSProxy) string { return p.TCP.String() })
}
