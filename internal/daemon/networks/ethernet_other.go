//go:build !linux

package networks

import (
	"context"
	"errors"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/engine/wire"
)

// A Service refuses every route on this platform.
type Service struct{}

// Start cannot fail on this platform.
func Start(*service.Env, *hosts.Service) (*Service, error) { return new(Service), nil }

var errNoEthernet = errors.New("virtual adapters and gateways need Linux")

func (*Service) listVNICs(context.Context, api.None) ([]VNIC, error) { return nil, errNoEthernet }
func (*Service) addVNIC(context.Context, VNIC) (VNIC, error)         { return VNIC{}, errNoEthernet }
func (*Service) removeVNIC(context.Context, VNIC) (api.None, error)  { return api.None{}, errNoEthernet }
func (*Service) moveVNICs(context.Context, VNIC) (api.None, error)   { return api.None{}, errNoEthernet }

func (*Service) listGateways(context.Context, api.None) ([]GatewayInfo, error) {
	return nil, errNoEthernet
}

func (*Service) setUplink(context.Context, Uplink) ([]GatewayInfo, error) { return nil, errNoEthernet }

func (*Service) bindVLAN(uint16, wire.PKey) error { return errNoEthernet }
