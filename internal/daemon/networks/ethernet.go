package networks

import (
	"context"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/ops"
)

// The routes for gateways, which need isolated hosts.
var (
	ListGateways = api.View("gateways", "List the Ethernet gateways", api.Gather, (*Service).listGateways)
	SetUplink    = api.Action("gateways/uplink", "Pull or plug a gateway's Ethernet cable", api.AtLeader, (*Service).setUplink)
)

// A GatewayInfo describes a gateway.
type GatewayInfo struct {
	Name string `json:"name"`
	// Role is "active", "standby" or "down".
	Role    string        `json:"role"`
	MAC     string        `json:"mac"`
	Uplinks []UplinkInfo  `json:"uplinks"`
	VLANs   []GatewayVLAN `json:"vlans"`
}

// An UplinkInfo describes one of a gateway's Ethernet cables, and counts its frames.
type UplinkInfo struct {
	Up       bool   `json:"up"`
	Sent     uint64 `json:"sent"`
	Received uint64 `json:"received"`
}

// A GatewayVLAN is one that a gateway carries.
type GatewayVLAN struct {
	VLAN uint16 `json:"vlan"`
	PKey string `json:"pkey"`
	// IPoIB is set if the partition's IPoIB is bridged, beside EoIB.
	IPoIB bool `json:"ipoib"`
	// State is "up", "down" if the gateway cannot join the hub, or "looped".
	State string `json:"state"`
}

func (svc *Service) setUplink(ctx context.Context, op ops.Uplink) ([]GatewayInfo, error) {
	if err := svc.Ops.Apply(ctx, op); err != nil {
		return nil, err
	}
	return ListGateways.Call(ctx, svc.API, api.None{})
}
