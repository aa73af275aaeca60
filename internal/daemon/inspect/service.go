package inspect

import (
	"context"

	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/hang"
)

// A Service answers the routes of this package.
type Service struct {
	*service.Env
	// Observe, if set, watches this part's programs for a moment.
	Observe func(context.Context) *hang.Snapshot
}

// New returns the service of a fabric.
func New(env *service.Env) *Service { return &Service{Env: env} }
