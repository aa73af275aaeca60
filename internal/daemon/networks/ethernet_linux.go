package networks

import (
	"context"

	"github.com/softib/softib/internal/api"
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
	list := []GatewayInfo{}
	system.EachGateway(func(_ int, g *isolate.Gateway) { list = append(list, describeGateway(g)) })
	return list, nil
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
