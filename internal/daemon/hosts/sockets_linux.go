package hosts

import (
	"os"
	"strings"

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
	}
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
