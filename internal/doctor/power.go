package doctor

import (
	"maps"
	"slices"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/topology"
)

// checkPower gives one finding for each switch that has no power. It returns the links as if
// those switches worked, so that no later check reports what only follows from them.
func (x *examination) checkPower(live *Live) []Link {
	links, down, hosts := slices.Clone(live.Links), map[int]int{}, map[int][]string{}
	for i := range links {
		l := &links[i]
		for _, ends := range [...][2]int{{l.A.Node, l.B.Node}, {l.B.Node, l.A.Node}} {
			if !live.Off[ends[0]] {
				continue
			}
			l.Down, l.Rate = "", l.Best
			down[ends[0]]++
			if host := x.Nodes[ends[1]].Host; host != "" {
				hosts[ends[0]] = append(hosts[ends[0]], host)
			}
		}
	}
	for _, i := range slices.Sorted(maps.Keys(live.Off)) {
		among := ""
		if slices.SortFunc(hosts[i], hostlist.Compare); len(hosts[i]) > 0 {
			among = ", with those of " + hostlist.Compress(slices.Compact(hosts[i]))
		}
		x.find("no-power", topology.Endpoint{Node: i}, `Check its supplies, or turn it on with "softib node up".`,
			"the switch has no power, so all its %d links are down%s", down[i], among)
	}
	return links
}
