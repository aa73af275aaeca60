package networks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/isolate"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/topology"
)

func (svc *Service) isolated() (*isolate.System, error) {
	if !svc.Isolate {
		return nil, api.WithCode(errors.New("the hosts are not isolated: they share this machine's network, and can have no interface of their own"), CodeNotIsolated)
	}
	return svc.system, nil
}

func describeVNIC(v isolate.VNICState) VNIC {
	return VNIC{Host: v.Host, Guest: v.Guest, Name: v.Name, VLAN: uint16(v.VLAN), MAC: v.MAC.String(), Address: v.Address, Up: v.Up}
}

func (svc *Service) listVNICs(context.Context, api.None) ([]VNIC, error) {
	system, err := svc.isolated()
	if err != nil {
		return nil, err
	}
	list := []VNIC{}
	for _, v := range system.VNICs() {
		list = append(list, describeVNIC(v))
	}
	return list, nil
}

func (svc *Service) addVNIC(_ context.Context, req VNIC) (VNIC, error) {
	system, err := svc.isolated()
	if err != nil {
		return VNIC{}, err
	}
	h, err := svc.Find.Host(req.Host)
	if err != nil {
		return VNIC{}, err
	}
	v := isolate.VNIC{Host: h.Name, Guest: req.Guest, Name: req.Name, VLAN: ether.VLAN(req.VLAN), Address: req.Address}
	if req.MAC != "" {
		mac, _ := net.ParseMAC(req.MAC)
		if copy(v.MAC[:], mac); len(mac) != len(v.MAC) || v.MAC == (ether.MAC{}) {
			return VNIC{}, fmt.Errorf("%q is not an Ethernet address, such as 02:00:00:00:00:01", req.MAC)
		}
	}
	added, err := system.AddVNIC(v)
	return describeVNIC(added), err
}

func (svc *Service) removeVNIC(_ context.Context, req VNIC) (api.None, error) {
	system, err := svc.isolated()
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, system.RemoveVNIC(cmp.Or(req.Guest, req.Host), req.Name)
}

func (svc *Service) moveVNICs(_ context.Context, req VNIC) (api.None, error) {
	system, err := svc.isolated()
	if err != nil {
		return api.None{}, err
	}
	h, err := svc.Find.Host(req.Host)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, system.MoveGuest(req.Guest, h.Name)
}

func (svc *Service) listGateways(context.Context, api.None) ([]GatewayInfo, error) {
	system, err := svc.isolated()
	if err != nil {
		return nil, err
	}
	return fabric.Locked(svc.Fabric, func() ([]GatewayInfo, error) {
		list := []GatewayInfo{}
		for _, g := range system.Gateways() {
			list = append(list, describeGateway(g))
		}
		return list, nil
	})
}

func describeGateway(g *isolate.Gateway) GatewayInfo {
	info := GatewayInfo{Name: g.Name, Role: g.Role().String(), MAC: g.MAC().String()}
	for _, c := range g.Uplink.Cables {
		info.Uplinks = append(info.Uplinks, UplinkInfo{c.Up(), c.Frames[0], c.Frames[1]})
	}
	for _, n := range g.Networks() {
		state := "up"
		if n.Looped {
			state = "looped"
		} else if !n.Joined {
			state = "down"
		}
		info.VLANs = append(info.VLANs, GatewayVLAN{uint16(n.VLAN), topology.PKey(n.PKey.Base()).String(), n.IPoIB, state})
	}
	return info
}

func (svc *Service) setUplink(ctx context.Context, req Uplink) ([]GatewayInfo, error) {
	system, err := svc.isolated()
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(system.Gateways(), func(g *isolate.Gateway) bool { return g.Name == req.Gateway })
	if at < 0 {
		return nil, api.NotHere(fmt.Errorf("there is no gateway %q; \"softib gateway list\" shows them", req.Gateway))
	}
	uplink := system.Gateways()[at].Uplink
	if req.Cable < 0 || req.Cable > len(uplink.Cables) {
		return nil, fmt.Errorf("%s has no Ethernet cable %d: it has %d", req.Gateway, req.Cable, len(uplink.Cables))
	}
	svc.Fabric.Do(func() {
		for i := range uplink.Cables {
			if req.Cable == 0 || req.Cable == i+1 {
				uplink.Pull(i, !req.Up)
			}
		}
	})
	system.AwaitGateway()
	return svc.listGateways(ctx, api.None{})
}

func (svc *Service) bindVLAN(vlan uint16, key wire.PKey) error {
	system, err := svc.isolated()
	if err != nil {
		return err
	}
	return system.Bind(ether.VLAN(vlan), key)
}
