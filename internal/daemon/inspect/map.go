package inspect

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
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
	Name string        `json:"name"`
	At   string        `json:"at"`
	GUID topology.GUID `json:"guid"`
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
	// PortGUIDs has the GUID of each port from 1 on. It is empty for a switch, whose ports share one.
	PortGUIDs []topology.GUID `json:"port_guids"`
	Off       bool            `json:"off,omitempty"`
	// Away is set, beside Off, if the node's part is not running.
	Away bool `json:"away,omitempty"`
	// Part, counted from 1, is set in a fabric that is in parts.
	Part int `json:"part,omitempty"`
}

// IsOff reports whether a node has no power.
func IsOff(n *node.Base) bool {
	return !slices.ContainsFunc(n.Ports[1:], func(p *node.Port) bool { return p.Powered() })
}

// Revision returns the Revision that a Map would have now.
func (svc *Service) Revision(ctx context.Context) (string, error) {
	m, err := svc.gatherMap(ctx)
	return m.Revision, err
}

// hash covers all of a map that can change while the fabric runs.
func (m *Map) hash() string {
	h := fnv.New64a()
	for _, n := range m.Nodes {
		fmt.Fprintln(h, n.Name, uint64(n.GUID), n.Description, n.Off, n.Away)
	}
	for _, l := range m.Links {
		fmt.Fprintln(h, l.A, l.B, l.State, l.Cause, l.Rate, l.Degraded, l.BitErrorRate)
	}
	fmt.Fprintln(h, m.Guests)
	return strconv.FormatUint(h.Sum64(), 16)
}

var gatherNodes = api.Internal("map/nodes", api.Gather, func(svc *Service, _ context.Context, _ api.None) ([]MapNode, error) {
	return fabric.Locked(svc.Fabric, func() (list []MapNode, _ error) {
		for n := range fabric.InTurns(svc.Fabric, svc.Find.PhysicalNodes()) {
			if info := n.Info; svc.Place.DescribesNode(n) {
				list = append(list, MapNode{
					Name: info.Name, Kind: info.Kind.String(), Host: info.Host, Description: n.Description,
					GUID: n.GUID, Chassis: n.SystemGUID, Ports: info.Ports, Off: !svc.Place.IsHere(n) || IsOff(n),
					PortGUIDs: portGUIDs(n), Away: !svc.Place.IsHere(n),
				})
			}
		}
		return list, nil
	})
})

func portGUIDs(n *node.Base) []topology.GUID {
	guids := []topology.GUID{}
	if !n.IsSwitch() {
		for _, p := range n.Ports[1:] {
			guids = append(guids, p.GUID(0))
		}
	}
	return guids
}

// gatherMap returns a Map whose nodes are unsorted, and have no Tier or Part yet.
func (svc *Service) gatherMap(ctx context.Context) (Map, error) {
	links, errLinks := ops.ListLinks.Call(ctx, svc.API, lookup.Selection{})
	nodes, errNodes := gatherNodes.Call(ctx, svc.API, api.None{})
	m := Map{Nodes: nodes, Links: links, Guests: []MapGuest{}}
	svc.Fabric.Do(func() {
		for _, g := range svc.Cluster.Guests() {
			m.Guests = append(m.Guests, MapGuest{g.Name, lookup.PortName(&g.Trunk().Port), g.Ports[1].GUID(0)})
		}
	})
	m.Revision = m.hash()
	return m, cmp.Or(errLinks, errNodes)
}

func (svc *Service) getMap(ctx context.Context, _ api.None) (Map, error) {
	m, err := svc.gatherMap(ctx)
	nodes := m.Nodes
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
	return m, err
}
