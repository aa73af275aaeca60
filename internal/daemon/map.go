package daemon

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/topology"
)

// The routes that a map is drawn from. The second is small enough to ask for each second.
var (
	GetMap      = view("map", (*Instance).getMap)
	GetActivity = view("map/activity", (*Instance).getActivity)
)

// A Map is every node and cable. Revision changes when they or their states do.
type Map struct {
	Revision string     `json:"revision"`
	Nodes    []MapNode  `json:"nodes"`
	Links    []LinkInfo `json:"links"`
	Guests   []MapGuest `json:"guests"`
}

// A MapGuest is a guest, and the port of the adapter that it shares.
type MapGuest struct {
	Name string `json:"name"`
	At   string `json:"at"`
}

// A MapNode is a switch, an adapter or a router. Tier is 0 for the last two, and 1 for a leaf.
type MapNode struct {
	Name        string        `json:"name"`
	Kind        string        `json:"kind"`
	Host        string        `json:"host,omitempty"`
	Description string        `json:"description"`
	GUID        topology.GUID `json:"guid"`
	Chassis     topology.GUID `json:"chassis"`
	Tier        int           `json:"tier"`
	Ports       int           `json:"ports"`
	Off         bool          `json:"off,omitempty"`
	// Part, counted from 1, is set in a fabric that is in parts.
	Part int `json:"part,omitempty"`
}

// An Activity has the ports that are busy, wait, or have counted errors.
type Activity struct {
	Revision string     `json:"revision"`
	Ports    []PortLoad `json:"ports"`
}

func isOff(n *node.Base) bool {
	return !slices.ContainsFunc(n.Ports[1:], func(p *node.Port) bool { return p.Powered() })
}

func (in *Instance) revisionOf(links []LinkInfo) string {
	h := fnv.New64a()
	in.Fabric.Do(func() {
		for _, g := range in.Cluster.Guests() {
			h.Write([]byte(g.Name + " " + g.At))
		}
	})
	for _, l := range links {
		h.Write([]byte(strings.Join([]string{l.A, l.B, l.State, l.Cause, l.Rate.String(), strconv.FormatBool(l.Degraded)}, " ")))
	}
	return strconv.FormatUint(h.Sum64(), 16)
}

var gatherNodes = gather("map/nodes", func(in *Instance, _ context.Context, _ None) ([]MapNode, error) {
	return locked(in, func() (list []MapNode, _ error) {
		for _, n := range in.physicalNodes() {
			if info := n.Info; in.speaksForNode(n) {
				list = append(list, MapNode{
					Name: info.Name, Kind: info.Kind.String(), Host: info.Host, Description: n.Description,
					GUID: info.GUID, Chassis: info.SystemGUID, Ports: info.Ports, Off: !in.isHere(n) || isOff(n),
				})
			}
		}
		return list, nil
	})
})

func (in *Instance) getMap(ctx context.Context, _ None) (Map, error) {
	links, errLinks := listLinks(in, ctx, Selection{})
	nodes, errNodes := gatherNodes(in, ctx, None{})
	tiers, place := in.Topology.Tiers(), make(map[string]int, len(nodes))
	in.Fabric.Do(func() {
		for i := range nodes {
			n := &nodes[i]
			if index, err := in.Fabric.Index.Node(n.Name); err == nil {
				n.Tier, place[n.Name] = tiers[index], index-len(tiers)
			}
			if in.mesh != nil {
				found, _ := in.findNodes(n.Name) // nothing, if it has just been removed
				for _, base := range found {
					n.Part = in.partOf(base) + 1
				}
			}
		}
	})
	slices.SortStableFunc(nodes, func(a, b MapNode) int { return place[a.Name] - place[b.Name] })
	m := Map{Revision: in.revisionOf(links), Nodes: nodes, Links: links, Guests: []MapGuest{}}
	in.Fabric.Do(func() {
		for _, g := range in.Cluster.Guests() {
			m.Guests = append(m.Guests, MapGuest{g.Name, portName(&g.Trunk().Port)})
		}
	})
	return m, cmp.Or(errLinks, errNodes)
}

// idleGbps is more than the polls of so many ports themselves send through any one.
func idleGbps(ports int) float32 {
	const least, perPort = 0.001, 5e-6
	return max(least, perPort*float32(ports))
}

func (in *Instance) getActivity(ctx context.Context, _ None) (Activity, error) {
	ports, err := MonitorPorts.handle(in, ctx, None{})
	if err != nil {
		return Activity{}, err
	}
	links, err := listLinks(in, ctx, Selection{})
	return Activity{in.revisionOf(links), slices.DeleteFunc(ports, func(p PortLoad) bool {
		return p.XmitGbps < idleGbps(len(ports)) && p.Waiting == 0 && p.TotalErrors == 0 && p.Discards == 0
	})}, err
}
