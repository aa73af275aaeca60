package inspect

import (
	"context"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/lookup"
)

// ListLinks lists every cable if none is selected.
var ListLinks = api.View("links", "List some cables, or all", api.Gather, (*Service).ownLinks)

func (svc *Service) ownLinks(_ context.Context, req lookup.Selection) ([]lookup.LinkInfo, error) {
	return fabric.Locked(svc.Fabric, func() (list []lookup.LinkInfo, _ error) {
		add := func(p *link.Port) {
			if svc.Find.DescribesCable(p) {
				list = append(list, svc.Find.DescribeLink(p))
			}
		}
		if len(req.At) == 0 {
			svc.Find.EachCable(add)
			return list, nil
		}
		ends, err := svc.Find.Cables(req.At)
		for _, p := range ends {
			add(p)
		}
		return list, err
	})
}
