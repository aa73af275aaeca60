package networks

import (
	"net"

	"github.com/softib/softib/internal/linux/isolate"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/topology"
)

// vnics implements ops.Networks.
type vnics struct{ *isolate.System }

func (n vnics) AddVNIC(v topology.VNIC) error {
	nic := isolate.VNIC{Host: v.Host, Guest: v.Guest, Name: v.Name, VLAN: ether.VLAN(v.VLAN), Address: v.Address}
	mac, _ := net.ParseMAC(v.MAC) // it has been checked, or is empty
	copy(nic.MAC[:], mac)
	return n.System.AddVNIC(nic)
}

func (n vnics) RemoveVNIC(v topology.VNIC) error { return n.System.RemoveVNIC(v.Owner(), v.Name) }

func (n vnics) VNICs() (list []ops.VNIC) {
	for _, v := range n.System.VNICs() {
		list = append(list, ops.VNIC{Host: v.Host, Guest: v.Guest, Name: v.Name, VLAN: uint16(v.VLAN), MAC: v.MAC.String(), Address: v.Address, Up: v.Up})
	}
	return list
}
