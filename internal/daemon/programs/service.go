package programs

import (
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/daemon/service"
)

// A Service starts programs for clients.
type Service struct {
	*service.Env
	hosts *hosts.Service
	peers *peers.Peers
}

// New returns the service of a fabric.
func New(env *service.Env, machines *hosts.Service, others *peers.Peers) *Service {
	return &Service{Env: env, hosts: machines, peers: others}
}
