package survey

import (
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A cableJoin adds the cables of further files to a cluster's fabric.
type cableJoin struct {
	*Cluster
	base  *dump.File
	peers map[plan.Endpoint]plan.Endpoint
	// names has the names of nodes, in lower case.
	names map[string]int
}

// joinCables makes the fabric from the first file's, and the cables of the others whose ports are free in it.
func (c *Cluster) joinCables(files []*dump.File) error {
	f := *files[0].Fabric
	f.Nodes, f.Links, f.Warnings = slices.Clip(f.Nodes), slices.Clip(f.Links), nil
	c.Fabric, c.byGUID = &f, make(map[ib.GUID]int, 2*len(f.Nodes))
	for i := range f.Nodes {
		c.indexNode(i)
	}
	places := make([][]int, len(files)) // of each file's nodes in the fabric, or -1
	for i := range f.Nodes {
		places[0] = append(places[0], i)
	}
	j := cableJoin{Cluster: c, base: files[0]}
	for i := 1; i < len(files); i++ {
		if files[i].Fabric == nil {
			continue
		}
		if places[i] = j.add(files[i]); places[i] == nil {
			return notOneCluster(files[i], files[0])
		}
	}
	c.first = plan.PortOffsets(&f)
	c.ports = make([]Port, c.first[len(f.Nodes)])
	for i, file := range files {
		if file.Fabric != nil {
			c.noteCables(file, places[i], len(files) > 1)
		}
	}
	return nil
}

// indexNode lets a port's GUID stand before another node's own, since most files have only those of ports.
func (c *Cluster) indexNode(i int) {
	n := &c.Fabric.Nodes[i]
	if _, taken := c.byGUID[n.GUID]; !taken {
		c.byGUID[n.GUID] = i
	}
	for _, g := range n.PortGUIDs[plan.FirstEndPort(n):] {
		c.byGUID[g] = i
	}
}

// add returns the place of each of a file's nodes, or nil if it has no GUID in common with the fabric.
func (j *cableJoin) add(file *dump.File) []int {
	if j.peers == nil {
		j.peers, j.names = make(map[plan.Endpoint]plan.Endpoint, 2*len(j.Fabric.Links)), make(map[string]int, len(j.Fabric.Nodes))
		for _, l := range j.Fabric.Links {
			j.peers[l.A], j.peers[l.B] = l.B, l.A
		}
		for i := range j.Fabric.Nodes {
			j.names[strings.ToLower(j.Fabric.Nodes[i].Name)] = i
		}
	}
	places, shared := j.match(file.Fabric)
	if !shared {
		return nil
	}
	report := textfile.Report{File: file.Name}
	for _, l := range file.Fabric.Links {
		a, b := plan.Endpoint{Node: places[l.A.Node], Port: l.A.Port}, plan.Endpoint{Node: places[l.B.Node], Port: l.B.Port}
		if peer, cabled := j.peers[a]; cabled && peer == b {
			continue
		}
		if !j.isFree(a) || !j.isFree(b) {
			report.Warn(0, "the cable from %s to %s is left out, since %s has another at one of its ends", file.Fabric.PortName(l.A), file.Fabric.PortName(l.B), j.base.Name)
			continue
		}
		for _, e := range []*plan.Endpoint{&l.A, &l.B} {
			if places[e.Node] < 0 {
				places[e.Node] = j.addNode(file.Fabric.Nodes[e.Node])
			}
			e.Node = places[e.Node]
		}
		j.Fabric.Links, j.peers[l.A], j.peers[l.B] = append(j.Fabric.Links, l), l.B, l.A
	}
	j.Warnings = append(j.Warnings, report.Finish()...)
	return places
}

// match finds another file's nodes by GUID. A node that was replaced, or whose GUID that file lacks, is found by its name.
func (j *cableJoin) match(other *plan.Fabric) (places []int, shared bool) {
	places = make([]int, len(other.Nodes))
	for i := range other.Nodes {
		n := &other.Nodes[i]
		at, found := j.byGUID[n.PortGUID(1)]
		if !found {
			at, found = j.byGUID[n.GUID]
		}
		if shared = shared || found; !found {
			at, found = j.names[strings.ToLower(n.Name)]
		}
		if places[i] = at; !found {
			places[i] = -1
		}
	}
	return places, shared
}

func (j *cableJoin) isFree(e plan.Endpoint) bool {
	_, cabled := j.peers[e]
	return e.Node < 0 || !cabled && e.Port <= j.Fabric.Nodes[e.Node].Ports
}

func (j *cableJoin) addNode(n plan.Node) int {
	if _, taken := j.names[strings.ToLower(n.Name)]; taken {
		nodename.FromGUID(&n)
	}
	i := j.Fabric.AddNode(n)
	j.names[strings.ToLower(n.Name)] = i
	j.indexNode(i)
	return i
}

// noteCables notes that the ports of a file's cables were up. If there are other files, it also
// notes that the rest were down, where the file has all of a node's cables.
func (c *Cluster) noteCables(file *dump.File, places []int, withOthers bool) {
	first := plan.PortOffsets(file.Fabric)
	cabled := make([]bool, first[len(places)])
	for _, l := range file.Fabric.Links {
		cabled[first[l.A.Node]+l.A.Port], cabled[first[l.B.Node]+l.B.Port] = true, true
	}
	for i, at := range places {
		for port := 1; at >= 0 && port <= min(file.Fabric.Nodes[i].Ports, c.Fabric.Nodes[at].Ports); port++ {
			p := c.Port(plan.Endpoint{Node: at, Port: port})
			if cabled[first[i]+port] {
				if p.noteState(dump.Active, file); p.CableFrom == nil {
					p.CableFrom = file
				}
			} else if withOthers && file.AllCables[i] {
				p.noteState(dump.Polling, file)
			}
		}
	}
}

// A portFinder finds the ports that files name, by GUID or by LID.
type portFinder struct {
	*Cluster
	files []*dump.File
	byLID map[int]int // made when it is first needed
}

func (f *portFinder) port(p *dump.Port) (plan.Endpoint, bool) {
	node, found := f.byGUID[p.GUID]
	if p.GUID == 0 {
		node, found = f.nodeAt(p.LID)
	}
	return plan.Endpoint{Node: node, Port: p.Number}, found && p.Number <= f.Fabric.Nodes[node].Ports
}

func (f *portFinder) nodeAt(lid int) (int, bool) {
	if f.byLID == nil {
		f.byLID = map[int]int{}
		for _, file := range slices.Backward(f.files) {
			if file.Fabric != nil {
				f.indexLIDs(file.Fabric)
			}
		}
	}
	node, found := f.byLID[lid]
	return node, found
}

func (f *portFinder) indexLIDs(from *plan.Fabric) {
	for i := range from.Nodes {
		n := &from.Nodes[i]
		for port, base := range n.LIDs {
			node, found := f.byGUID[n.PortGUID(port)]
			for lid := int(base); found && base != 0 && lid < int(base)+1<<n.LMC; lid++ {
				f.byLID[lid] = node
			}
		}
	}
}

func describe(p *dump.Port) string {
	if p.GUID == 0 {
		return fmt.Sprintf("port %d at LID %d", p.Number, p.LID)
	}
	return fmt.Sprintf("port %d of %v", p.Number, p.GUID)
}
