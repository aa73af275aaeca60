package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/lookup"
)

// ListRegions lists the memory that programs have registered on a host.
var ListRegions = api.View("regions", "List the registered memory of a host", api.AtOwner, (*Service).listRegions)

// A RegionInfo describes registered memory.
type RegionInfo struct {
	Adapter string `json:"adapter"`
	Key     uint32 `json:"key"`
	Length  uint64 `json:"length"`
	// Access holds the IBV_ACCESS flags.
	Access uint32 `json:"access"`
}

func (svc *Service) listRegions(_ context.Context, q lookup.HostName) ([]RegionInfo, error) {
	return fabric.Locked(svc.Fabric, func() ([]RegionInfo, error) {
		nodes, err := svc.Find.Nodes(q.Host)
		list := []RegionInfo{}
		for _, n := range nodes {
			if a, ok := n.Self.(*adapter.Adapter); ok {
				for r := range a.Regions() {
					list = append(list, RegionInfo{n.Info.Name, r.Key(), r.Memory().Len, uint32(r.Memory().Access)})
				}
			}
		}
		slices.SortFunc(list, func(a, b RegionInfo) int { return cmp.Or(cmp.Compare(a.Adapter, b.Adapter), cmp.Compare(a.Key, b.Key)) })
		return list, err
	})
}
