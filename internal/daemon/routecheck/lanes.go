package routecheck

import (
	"context"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/routing"
)

// maxAskedPaths bounds the path records that a check asks of an administrator.
const maxAskedPaths = 1 << 22

// checkLanes judges credit loops by the SL that the manager gives each path, and by the
// SL-to-VL tables that are in the switches.
func (svc *Service) checkLanes(ctx context.Context, s *subnetSnapshot, tables *routing.Tables, report *routing.Report) {
	var levels routing.Levels
	var err error
	if s.planned != nil && s.planned.Lanes > 1 {
		levels = s.planned.Levels(&s.graph)
	} else if levels, err = svc.askLevels(ctx, s, report.Paths); err != nil {
		report.Warnings = append(report.Warnings, fmt.Sprintf("all paths are taken to use one lane, because %v", err))
		return
	}
	laneMaps := map[routing.Port][]node.LaneMap{}
	svc.Fabric.Do(func() {
		for _, cable := range s.graph.Cables {
			for _, out := range [...]routing.Port{cable.A, cable.B} {
				ports := s.switches[out.Switch].Ports
				laneMaps[out] = make([]node.LaneMap, len(ports))
				for from := range ports {
					laneMaps[out][from] = ports[out.Number].LaneMap(from)
				}
			}
		}
	})
	report.CheckLanes(tables, levels, func(out routing.Port, from uint8, sl wire.SL) wire.VL { return laneMaps[out][from].Lane(sl) }, s.trees...)
}

// askLevels has each end ask the subnet administrator for its paths, as its programs would.
func (svc *Service) askLevels(ctx context.Context, s *subnetSnapshot, paths int64) (routing.Levels, error) {
	if paths > maxAskedPaths {
		return nil, fmt.Errorf("there are more than %d to ask the subnet administrator about", maxAskedPaths)
	}
	if svc.Place.Mesh != nil {
		return nil, errors.New("the fabric is in parts, and this one has no master that planned several")
	}
	var managers int
	if svc.Fabric.Do(func() { managers = len(svc.Cluster.Programs(ctx)) + len(svc.Cluster.Masters()) }); managers == 0 {
		return nil, errors.New("no subnet manager runs, to give their service levels")
	}
	// An entry is one more than the SL, or 0 if there is no path.
	rows := make([][]uint8, len(s.ends))
	for i, p := range s.ends {
		var err error
		svc.Fabric.Do(func() {
			err = svc.Cluster.PathLevels(ctx, p, func(lid wire.LID, sl wire.SL) {
				rows[i] = append(rows[i], make([]uint8, max(int(lid)+1-len(rows[i]), 0))...)
				rows[i][lid] = uint8(sl) + 1
			})
		})
		if err != nil {
			return nil, fmt.Errorf("no subnet administrator gave the service levels of %s: %w", s.graph.Ends[i].Name, err)
		}
	}
	return func(from int, to wire.LID) (wire.SL, bool) {
		if row := rows[from]; int(to) < len(row) && row[to] != 0 {
			return wire.SL(row[to] - 1), true
		}
		return 0, false
	}, nil
}
