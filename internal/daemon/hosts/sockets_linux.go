package hosts

import (
	"os"
	"strings"

	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/linux/sockets"
	"github.com/softib/softib/internal/linux/supervisor"
)

// serveSockets gives a host its own TCP and UDP ports and, if it has an adapter, SDP, RDS and RDMA netlink.
func (h *Host) serveSockets(svc *Service) {
	if h.network == nil {
		h.ports = svc.ports.Host(h.Address)
		h.system.ServePorts(h.ports)
	}
	if len(h.Adapters) > 0 {
		svc.Fabric.Do(func() {
			h.sockets = sockets.NewServer(svc.Cluster.Directory, svc.Fabric.Adapter(h.Adapters[0]), h.ports)
		})
		h.sockets.Netlink = &h.netlink
		h.system.ServeSockets(h.sockets)
		h.showInterfaces()
	}
}

// showInterfaces has rtnetlink describe the host's IPoIB interfaces as Linux's driver would.
func (h *Host) showInterfaces() {
	if h.isolated != nil {
		h.system.ServeRouteNetlink("", sockets.RouteEditor(func(datagram []byte) []byte {
			return netdev.ShowIPoIB(datagram, h.isolated.IPoIB)
		}))
		return
	}
	// This host has none. But libfabric offers an adapter only if rdma_cm can bind the address of an
	// interface other than loopback. Other programs are not shown one, since it has no ioctls and no files.
	h.system.ServeRouteNetlink("libfabric", sockets.RouteEditor(func(datagram []byte) []byte {
		return netdev.ShowInterface(datagram, "ib0", h.Address)
	}))
}

// start starts a program under the rules for SDP in its environment, or else those in ours.
func (h *Host) start(command supervisor.Command) (*supervisor.Program, error) {
	if h.sockets != nil {
		command.Divert = os.Getenv(sockets.Variable)
		for _, setting := range command.Env {
			if own, ok := strings.CutPrefix(setting, sockets.Variable+"="); ok {
				command.Divert = own
			}
		}
		if _, err := h.sockets.Rules(command.Divert); err != nil {
			return nil, err
		}
	}
	return h.system.Start(command)
}
