package monitoring

import (
	"context"
	"slices"

	"github.com/softib/softib/internal/api"
)

// GetActivity is small enough for a map to ask for each second.
var GetActivity = api.View("map/activity", "List the ports that are busy, wait or have errors", api.Here, (*Service).getActivity)

// An Activity has the ports that are busy, wait, or have counted errors.
type Activity struct {
	Revision string     `json:"revision"`
	Ports    []PortLoad `json:"ports"`
}

// idleGbps is more than the polls of so many ports themselves send through any one.
func idleGbps(ports int) float32 {
	const least, perPort = 0.001, 5e-6
	return max(least, perPort*float32(ports))
}

func (svc *Service) getActivity(ctx context.Context, _ api.None) (Activity, error) {
	ports, err := MonitorPorts.Call(ctx, svc.API, api.None{})
	if err != nil {
		return Activity{}, err
	}
	revision, err := svc.inspect.Revision(ctx)
	return Activity{revision, slices.DeleteFunc(ports, func(p PortLoad) bool {
		return p.XmitGbps < idleGbps(len(ports)) && p.Waiting == 0 && p.TotalErrors == 0 && p.Discards == 0
	})}, err
}
