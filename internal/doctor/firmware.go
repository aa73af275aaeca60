package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/topology"
)

// A board is a product that one firmware image fits.
type board struct {
	device uint16
	psid   string
}

// checkFirmware finds the nodes whose firmware is not the commonest on their kind of board. Of two
// versions that are equally common, the newer is taken to be right.
func (x *examination) checkFirmware(firmware map[int]dump.Node) {
	nodes := slices.Sorted(maps.Keys(firmware))
	boardOf := func(i int) board { return board{x.Nodes[i].DeviceID, firmware[i].Board} }
	names, totals := map[board]map[string][]string{}, map[board]int{}
	for _, i := range nodes {
		b, version := boardOf(i), firmware[i].Firmware
		if totals[b]++; names[b] == nil {
			names[b] = map[string][]string{}
		}
		names[b][version] = append(names[b][version], x.Nodes[i].Name)
	}
	for _, i := range nodes {
		b, version := boardOf(i), firmware[i].Firmware
		versions := names[b]
		if versions[version][0] != x.Nodes[i].Name {
			continue
		}
		usual := slices.MaxFunc(slices.Collect(maps.Keys(versions)), func(v, w string) int {
			return cmp.Or(len(versions[v])-len(versions[w]), hostlist.Compare(v, w))
		})
		if version == usual {
			continue
		}
		others := ""
		if len(versions[version]) > 1 {
			others = "; so have " + someOf(versions[version][1:])
		}
		x.find("firmware", topology.Endpoint{Node: i}, "Install one version on all of them.",
			"it has firmware %s, where %d of the %d nodes with the board %s have %s%s",
			version, len(versions[usual]), totals[b], cmp.Or(b.psid, fmt.Sprintf("%#x", b.device)), usual, others)
	}
}
