//go:build !linux

package daemon

import (
	"context"
	"errors"

	"github.com/softib/softib/internal/engine/wire"
)

var errNoEthernet = errors.New("virtual adapters and gateways need Linux")

func (*Instance) listVNICs(context.Context, None) ([]VNIC, error) { return nil, errNoEthernet }
func (*Instance) addVNIC(context.Context, VNIC) (VNIC, error)     { return VNIC{}, errNoEthernet }
func (*Instance) removeVNIC(context.Context, VNIC) (None, error)  { return None{}, errNoEthernet }
func (*Instance) moveVNICs(context.Context, VNIC) (None, error)   { return None{}, errNoEthernet }

func (*Instance) listGateways(context.Context, None) ([]GatewayInfo, error) {
	return nil, errNoEthernet
}

func (*Instance) setUplink(context.Context, Uplink) ([]GatewayInfo, error) { return nil, errNoEthernet }

func (*Instance) bindVLAN(uint16, wire.PKey) error { return errNoEthernet }
