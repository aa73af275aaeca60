package eoib

import (
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/netqp"
)

// A Switch is the bridge inside a host. It joins the host's virtual NICs to each other, and
// to the hubs of their VLANs. Frames between two of its own NICs never reach the adapter.
type Switch struct {
	stack   *netqp.Stack
	ports   []*ibcm.Port
	bridge  ether.Bridge
	uplinks map[ether.VLAN]*uplink
	// Joined, if set, is called each time the switch has joined a hub.
	Joined func()
}

type uplink struct {
	link *Link
	port *ether.Port
	nics int
}

// NewSwitch returns a switch that reaches the fabric by the first of the ports that works.
func NewSwitch(stack *netqp.Stack, ports []*ibcm.Port) *Switch {
	return &Switch{stack: stack, ports: ports, bridge: ether.Bridge{Clock: &stack.Clock}, uplinks: map[ether.VLAN]*uplink{}}
}

// A NIC is a virtual Ethernet adapter's port on a Switch.
type NIC struct {
	*ether.Port
	owner  *Switch
	uplink *uplink
}

// Plug adds a NIC, and tells its hub where its address now is. deliver is given its frames.
func (s *Switch) Plug(hub Hub, mac ether.MAC, deliver func(*netqp.Packet)) *NIC {
	u := s.uplinks[hub.VLAN]
	if u == nil {
		u = new(uplink)
		u.link = NewLink(s.stack, s.ports, hub, func(p *netqp.Packet) { u.port.Input(p) }, func() {
			if u.port.Announce(); s.Joined != nil {
				s.Joined()
			}
		})
		u.port = s.bridge.Access(hub.VLAN, u.link.Transmit)
		s.uplinks[hub.VLAN] = u
	}
	u.nics++
	n := &NIC{s.bridge.Access(hub.VLAN, deliver), s, u}
	n.Input(ether.Announcement(mac))
	return n
}

// Station returns the NIC's way into the fabric, for its state. It needs no lock.
func (n *NIC) Station() *netqp.Station { return n.uplink.link.Station() }

// Unplug removes the NIC. The switch leaves a hub with its last.
func (n *NIC) Unplug() {
	n.Remove()
	if n.uplink.nics--; n.uplink.nics == 0 {
		n.uplink.port.Remove()
		n.uplink.link.Close()
		delete(n.owner.uplinks, n.uplink.link.hub.VLAN)
	}
}
