package routecheck

import (
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/service"
)

// A Service checks the routes of a running fabric.
type Service struct {
	*service.Env
	inspect *inspect.Service
}

// New returns the service of a fabric.
func New(env *service.Env, views *inspect.Service) *Service {
	return &Service{Env: env, inspect: views}
}
