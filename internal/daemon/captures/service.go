package captures

import (
	"sync"

	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/daemon/service"
)

// A Service has the captures that are running.
type Service struct {
	*service.Env
	peers *peers.Peers
	// running maps the ID of each capture to its *capture.Recorder.
	running sync.Map
}

// New returns the service of a fabric.
func New(env *service.Env, others *peers.Peers) *Service { return &Service{Env: env, peers: others} }
