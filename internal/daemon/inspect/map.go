package inspect

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/topology"
)

// GetMap returns what a map of the fabric is drawn from.
var GetMap = api.View("map", "List every node and cable", api.Here, (*Service).getMap)

// A Map is every node and cable. Revision changes when they or their states do.
type Map struct {
	Revision string            `json:"revision"`
	Nodes    []MapNode         `json:"nodes"`
	Links    []lookup.LinkInfo `json:"links"`
	Guests   []MapGuest        `json:"guests"`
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

// IsOff reports whether a node has no power.
func IsOff(n *node.Base) bool {
	return !slices.ContainsFunc(n.Ports[1:], func(p *node.Port) bool { return p.Powered() })
}

// Revision returns the Revision of a Map with these links.
func (svc *Service) Revision(links []lookup.LinkInfo) string {
	h := fnv.New64a()
	svc.Fabric.Do(func() {
		for _, g := range svc.Cluster.Guests() {
			h.Write([]byte(g.Name + " " + g.At))
		}
	})
	for _, l := range links {
		h.Write([]byte(strings.Join([]string{l.A, l.B, l.State, l.Cause, l.Rate.String(), strconv.FormatBool(l.Degraded)}, " ")))
	}
	return strconv.FormatUint(h.Sum64(), 16)
}

var gatherNodes = api.Internal("map/nodes", api.Gather, func(svc *Service, _ context.Context, _ api.None) ([]MapNode, error) {
	return fabric.Locked(svc.Fabric, func() (list []MapNode, _ error) {
		for _, n := range svc.Find.PhysicalNodes() {
			if info := n.Info; svc.Place.DescribesNode(n) {
				list = append(list, MapNode{
					Name: info.Name, Kind: info.Kind.String(), Host: info.Host, Description: n.Description,
					GUID: info.GUID, Chassis: info.SystemGUID, Ports: info.Ports, Off: !svc.Place.IsHere(n) || IsOff(n),
				})
			}
		}
		return list, nil
	})
})

func (svc *Service) getMap(ctx context.Context, _ api.None) (Map, error) {
	links, errLinks := ListLinks.Call(ctx, svc.API, lookup.Selection{})
	nodes, errNodes := gatherNodes.Call(ctx, svc.API, api.None{})
	tiers, place := svc.Topology.Tiers(), make(map[string]int, len(nodes))
	svc.Fabric.Do(func() {
		for i := range nodes {
			n := &nodes[i]
			if index, err := svc.Fabric.Index.Node(n.Name); err == nil {
				n.Tier, place[n.Name] = tiers[index], index-len(tiers)
			}
			if svc.Place.Mesh != nil {
				found, _ := svc.Find.Nodes(n.Name) // nothing, if it has just been removed
				for _, base := range found {
					n.Part = svc.Place.PartOf(base) + 1
				}
			}
		}
	})
	slices.SortStableFunc(nodes, func(a, b MapNode) int { return place[a.Name] - place[b.Name] })
	m := Map{Revision: svc.Revision(links), Nodes: nodes, Links: links, Guests: []MapGuest{}}
	svc.Fabric.Do(func() {
		for _, g := range svc.Cluster.Guests() {
			m.Guests = append(m.Guests, MapGuest{g.Name, lookup.PortName(&g.Trunk().Port)})
		}
	})
	return m, cmp.Or(errLinks, errNodes)
}
