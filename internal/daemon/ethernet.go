package daemon

import (
	"context"
	"net/netip"

	"github.com/softib/softib/internal/engine/wire"
)

// The routes for virtual Ethernet adapters and gateways, which need isolated hosts.
var (
	ListVNICs    = view("vnics", gather("vnics", (*Instance).listVNICs))
	AddVNIC      = action("vnics/add", atOwner("vnics/add", func(v VNIC) string { return v.Host }, (*Instance).addVNIC))
	RemoveVNIC   = action("vnics/remove", onAnyPart("vnics/remove", (*Instance).removeVNIC))
	MoveVNICs    = action("vnics/move", onAnyPart("vnics/move", (*Instance).moveVNICs))
	ListGateways = view("gateways", gather("gateways", (*Instance).listGateways))
	SetUplink    = action("gateways/uplink", onAnyPart("gateways/uplink", (*Instance).setUplink))

	bindVLAN = private("part/vlans/bind", func(in *Instance, _ context.Context, b vlanBinding) (None, error) {
		return None{}, in.bindVLAN(b.VLAN, b.PKey)
	})
)

// A vlanBinding puts a VLAN in a partition.
type vlanBinding struct {
	VLAN uint16
	PKey wire.PKey
}

// A VNIC is a virtual Ethernet adapter. A request to remove one gives Name and either Host or
// Guest. A request to move a guest's gives Guest and the new Host.
type VNIC struct {
	Host  string `json:"host"`
	Guest string `json:"guest,omitempty"`
	Name  string `json:"name"`
	VLAN  uint16 `json:"vlan"`
	MAC   string `json:"mac"`
	// Address is the one that it was made with.
	Address netip.Prefix `json:"address,omitzero"`
	// Up is set if its host is on its VLAN's hub.
	Up bool `json:"up"`
}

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
	Cable   int    `json:"cable"`
	Up      bool   `json:"up"`
}
