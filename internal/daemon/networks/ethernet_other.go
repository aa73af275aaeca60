//go:build !linux

package networks

import (
	"context"
	"errors"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/daemon/service"
)

// A Service refuses every route on this platform.
type Service struct{ *service.Env }

// Start cannot fail on this platform.
func Start(env *service.Env, _ *hosts.Service) (*Service, error) { return &Service{env}, nil }

var errNoEthernet = errors.New("gateways need Linux")

func (*Service) listGateways(context.Context, api.None) ([]GatewayInfo, error) {
	return nil, errNoEthernet
}
