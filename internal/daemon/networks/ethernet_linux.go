package networks

import (
	"context"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/linux/isolate"
	"github.com/softib/softib/internal/ops"
)

func (svc *Service) isolated() (*isolate.System, error) {
	if !svc.Isolate {
		return nil, ops.ErrNotIsolated
	}
	return svc.system, nil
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
		info.VLANs = append(info.VLANs, GatewayVLAN{uint16(n.VLAN), n.PKey.Base().String(), n.IPoIB, state})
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
