package counters

import "github.com/softib/softib/internal/daemon/service"

// A Service answers the routes of this package.
type Service struct {
	*service.Env
}

// New returns the service of a fabric.
func New(env *service.Env) *Service { return &Service{Env: env} }
