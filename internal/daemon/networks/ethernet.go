package networks

import (
	"context"
	"net/netip"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/wire"
)

// The routes for virtual Ethernet adapters and gateways, which need isolated hosts.
var (
	ListVNICs    = api.View("vnics", "List the virtual NICs", api.Gather, (*Service).listVNICs)
	AddVNIC      = api.Action("vnics/add", "Add a virtual NIC", api.AtOwner, (*Service).addVNIC)
	RemoveVNIC   = api.Action("vnics/remove", "Remove a virtual NIC", api.AnyPart, (*Service).removeVNIC)
	MoveVNICs    = api.Action("vnics/move", "Move a guest's virtual NICs to another host", api.AnyPart, (*Service).moveVNICs)
	ListGateways = api.View("gateways", "List the Ethernet gateways", api.Gather, (*Service).listGateways)
	SetUplink    = api.Action("gateways/uplink", "Pull or plug a gateway's Ethernet cable", api.AnyPart, (*Service).setUplink)

	// BindVLAN is a step in making a tenant.
	BindVLAN = api.Internal("vlans/bind", api.EachPart, func(svc *Service, _ context.Context, b VLANBinding) (api.None, error) {
		return api.None{}, svc.bindVLAN(b.VLAN, b.PKey)
	})
)

// CodeNotIsolated marks the error of these routes on a fabric whose hosts are not isolated.
const CodeNotIsolated = "not-isolated"

// A VLANBinding puts a VLAN in a partition.
type VLANBinding struct {
	VLAN uint16
	PKey wire.PKey
}

// A VNIC is a virtual Ethernet adapter. A request to remove one gives Name and either Host or
// Guest. A request to move a guest's gives Guest and the new Host.
type VNIC struct {
	Host  string `json:"host"`
	Guest string `json:"guest,omitempty"`
	Name  string `json:"name"`
	VLAN  uint16 `json:"vlan" range:"0..4094"`
	MAC   string `json:"mac"`
	// Address is the one that it was made with.
	Address netip.Prefix `json:"address,omitzero"`
	// Up is set if its host is on its VLAN's hub.
	Up bool `json:"up"`
}

// OwnerNode implements api.Owned.
func (v VNIC) OwnerNode() string { return v.Host }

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

// An Uplink asks to pull or plug a gateway's Ethernet cable. Cable counts from 1; 0 is all.
type Uplink struct {
	Gateway string `json:"gateway"`
	Cable   int    `json:"cable" range:"0.."`
	Up      bool   `json:"up"`
}
