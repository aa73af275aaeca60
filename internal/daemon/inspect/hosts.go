package inspect

import (
	"context"
	"net/netip"

	"github.com/softib/softib/internal/api"
)

// ListHosts lists the hosts in the order of their names.
var ListHosts = api.View("hosts", "List the hosts", api.Here, (*Service).listHosts)

// A HostInfo describes one host.
type HostInfo struct {
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
	Devices []string   `json:"devices"`
	// Models has the adapter model of each device.
	Models []string `json:"models"`
	// Part, counted from 1, is set in a fabric that is in parts.
	Part int `json:"part,omitempty"`
}

func (svc *Service) listHosts(context.Context, api.None) ([]HostInfo, error) {
	list := []HostInfo{}
	for _, h := range svc.Find.Hosts() {
		info := HostInfo{Name: h.Name, Address: h.Address}
		for _, i := range h.Adapters {
			adapter := svc.Find.Node(i).Info
			info.Devices, info.Models = append(info.Devices, adapter.Device), append(info.Models, adapter.Model.String())
		}
		if svc.Place.Mesh != nil {
			info.Part = svc.Place.PartOf(svc.Find.Node(h.Adapters[0])) + 1
		}
		list = append(list, info)
	}
	return list, nil
}
