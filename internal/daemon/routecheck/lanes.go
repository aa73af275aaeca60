package routecheck

import (
	"context"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/routing"
)

// maxAskedPaths bounds the path records that a check asks of an administrator.
const maxAskedPaths = 1 << 22

var (
	gatherLaneMaps = api.Internal("tables/lanes", api.Gather, (*Service).ownLaneMaps)
	gatherLevels   = api.Internal("tables/levels", api.Gather, (*Service).ownLevels)
)

// checkLanes judges credit loops by the SL that the manager gives each path, and by the
// SL-to-VL tables that are in the switches.
func (svc *Service) checkLanes(ctx context.Context, s *subnetSnapshot, tables *routing.Tables, report *routing.Report) error {
	var levels routing.Levels
	var err error
	if s.planned != nil && s.planned.Lanes > 1 {
		levels = s.planned.Levels(&s.graph)
	} else if levels, err = svc.askLevels(ctx, s, report.Paths); err != nil {
		report.AssumeOneLane(err.Error())
		return nil
	}
	all, err := gatherLaneMaps.Call(ctx, svc.API, api.None{})
	if err != nil {
		return err
	}
	byName := make(map[string][][]node.LaneMap, len(all))
	for _, sw := range all {
		byName[sw.Name] = sw.Maps
	}
	maps := make([][][]node.LaneMap, len(s.graph.Switches))
	for i, sw := range s.graph.Switches {
		if maps[i] = byName[sw.Name]; maps[i] == nil {
			return fmt.Errorf("%s has left the fabric during the check", sw.Name)
		}
	}
	report.CheckLanes(tables, levels, func(out routing.Port, in uint8, sl wire.SL) wire.VL { return maps[out.Switch][out.Number][in].Lane(sl) }, s.trees...)
	return nil
}

// switchLanes are a copy of one switch's SL-to-VL tables, by output port and then by input port.
type switchLanes struct {
	Name string
	Maps [][]node.LaneMap
}

func (svc *Service) ownLaneMaps(context.Context, api.None) ([]switchLanes, error) {
	return fabric.Locked(svc.Fabric, func() (list []switchLanes, _ error) {
		for _, n := range svc.Find.PhysicalNodes() {
			if !n.IsSwitch() || !svc.Place.IsHere(n) {
				continue
			}
			maps := make([][]node.LaneMap, len(n.Ports))
			for out, p := range n.Ports {
				for in := range n.Ports {
					maps[out] = append(maps[out], p.LaneMap(in))
				}
			}
			list = append(list, switchLanes{n.Info.Name, maps})
		}
		return list, nil
	})
}

// endLevels are the service levels of the paths from one end port.
type endLevels struct {
	GUID wire.GUID
	// ByLID has one more than the SL to each LID, or 0 if there is no path.
	ByLID []uint8
}

// askLevels has each end ask the subnet administrator for its paths, as its programs would.
func (svc *Service) askLevels(ctx context.Context, s *subnetSnapshot, paths int64) (routing.Levels, error) {
	if paths > maxAskedPaths {
		return nil, fmt.Errorf("there are more than %d to ask the subnet administrator about", maxAskedPaths)
	}
	var managers int
	if svc.Fabric.Do(func() { managers = len(svc.Cluster.Programs(ctx)) + len(svc.Cluster.Masters()) }); managers == 0 && !svc.InParts {
		return nil, errors.New("no subnet manager runs, to give their service levels")
	}
	position := make(map[wire.GUID]int, len(s.graph.Ends))
	for i, e := range s.graph.Ends {
		position[e.GUID] = i
	}
	answers, err := gatherLevels.Call(ctx, svc.API, position)
	if err != nil {
		return nil, err
	}
	rows := make([][]uint8, len(s.graph.Ends))
	for _, a := range answers {
		rows[position[a.GUID]] = a.ByLID
	}
	return func(from int, to wire.LID) (wire.SL, bool) {
		if row := rows[from]; int(to) < len(row) && row[to] != 0 {
			return wire.SL(row[to] - 1), true
		}
		return 0, false
	}, nil
}

// ownLevels asks from those of the wanted ports that are in this part.
func (svc *Service) ownLevels(ctx context.Context, wanted map[wire.GUID]int) ([]endLevels, error) {
	return fabric.Locked(svc.Fabric, func() (list []endLevels, _ error) {
		for _, n := range svc.Find.PhysicalNodes() {
			if n.IsSwitch() || !svc.Place.IsHere(n) {
				continue
			}
			for _, p := range n.Ports[1:] {
				if _, ok := wanted[p.GUID(0)]; !ok {
					continue
				}
				var row []uint8
				err := svc.Cluster.PathLevels(ctx, p, func(lid wire.LID, sl wire.SL) {
					row = append(row, make([]uint8, max(int(lid)+1-len(row), 0))...)
					row[lid] = uint8(sl) + 1
				})
				if err != nil {
					return nil, fmt.Errorf("no subnet administrator gave the service levels of %s: %w", n.Info.Name, err)
				}
				list = append(list, endLevels{p.GUID(0), row})
			}
		}
		return list, nil
	})
}
