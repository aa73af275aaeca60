package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/survey"
	"github.com/softib/softib/topology"
)

// recordedLinks returns the cables of a real cluster, with what its files say about their ports.
func recordedLinks(c *survey.Cluster) []Link {
	links := make([]Link, len(c.Fabric.Links))
	for i, l := range c.Fabric.Links {
		a, b := c.Port(l.A), c.Port(l.B)
		links[i] = Link{Link: l, Best: l.Rate}
		if best := cmp.Or(a.Best, b.Best); best.Gbps() > l.Rate.Gbps() {
			links[i].Best = best
		}
		for _, e := range [...]topology.Endpoint{l.B, l.A} {
			if p := c.Port(e); p.State.IsDown() && p.CableFrom != nil {
				links[i].Down = fmt.Sprintf("%s has the cable, but in %s the port %s is %s", p.CableFrom.Name, p.StateFrom.Name, c.Fabric.PortName(e), p.State)
			}
		}
	}
	return links
}

// checkRecordedManagers finds a subnet with no master, or with two.
func (x *examination) checkRecordedManagers(c *survey.Cluster) (managed bool) {
	var masters []topology.Endpoint
	for _, m := range c.Managers {
		if m.State == dump.Master || m.State == "" { // one that guards itself with a key does not answer
			managed = true
		}
		if m.State == dump.Master {
			masters = append(masters, m.At)
		}
	}
	if len(masters) > 1 {
		x.find("two-masters", masters[0], "Give the managers the same SM_Key, or stop all but one.", "it is a master subnet manager, and so is %s", x.PortName(masters[1]))
	}
	waiting, active := 0, 0
	for _, p := range c.Ports {
		switch p.State {
		case dump.Init:
			waiting++
		case dump.Active:
			active++
		default:
		}
	}
	if subnets := x.Subnets(); len(subnets) > 0 && (c.Managers != nil && !managed || waiting > 0 && active == 0) {
		x.find("no-manager", firstOf(subnets[0]), "Start OpenSM on a host, or the manager of a switch.",
			"its subnet has no master subnet manager, so no new link comes up and no fault is routed around")
		return false
	}
	return true
}

// checkRecordedPorts finds ports that are not in use and should be. A port that is simply polling may be spare.
func (x *examination) checkRecordedPorts(c *survey.Cluster, managed bool) {
	const mostDisabledByAccident = 4
	disabled := map[int]int{}
	for e, p := range c.Ports {
		if p.State == dump.Disabled {
			disabled[e.Node]++
		}
	}
	reported := map[topology.Endpoint]bool{}
	for e, p := range c.Ports {
		peer, cabled := x.index.Peer(e)
		switch {
		case cabled && managed && (p.State == dump.Init || p.State == dump.Armed) && !reported[peer] && !c.Port(peer).State.IsDown():
			reported[e] = true
			x.find("inactive", e, "Look in the subnet manager's log for why it does not bring the port up.",
				"the link to %s is up, but the port is in the state %s, and so carries no data", x.PortName(peer), p.State)
		case cabled || p.State == "":
		case !p.State.IsDown():
			x.find("no-answer", e, "Restart the node at the other end. If it has an M_Key, give that to the tool.",
				"the link is up, but the node at its other end does not answer")
		case p.State == dump.Training:
			x.find("link-down", e, "Reseat the cable at both ends, and replace it if that does not help.", "the port has a signal, but its link does not finish training")
		case p.State == dump.Disabled && disabled[e.Node] <= mostDisabledByAccident:
			x.find("link-down", e, "If it should be in use, enable it with ibportstate.", "the port is disabled")
		case p.State == dump.Polling && timesDowned(p) > 0:
			x.find("link-down", e, "Check the cable, and the power at its other end.", "the port is down, and has had a link: LinkDownedCounter is %d", timesDowned(p))
			x.restsOnRecordedCounters(e)
		}
	}
}

// checkRecordedRoutes follows the forwarding tables of a snapshot. The file does not have the
// service levels of paths, so it cannot show whether there is a credit loop.
func (x *examination) checkRecordedRoutes(c *survey.Cluster) {
	for e, p := range c.Ports {
		if _, cabled := x.index.Peer(e); !cabled && p.State == dump.Active {
			return // routes may lead through the node that did not answer
		}
	}
	file := c.Routed
	f, tables := (*topology.Fabric)(file.Fabric), map[wire.GUID][]byte{}
	for _, n := range file.Nodes {
		tables[n.GUID] = n.Table
	}
	for _, s := range f.Subnets() {
		g, lids := routing.FromTopology(f, s), map[wire.GUID]topology.Endpoint{}
		rows := make([][]byte, len(s.Switches))
		for i, node := range s.Switches {
			g.Switches[i].LID, rows[i] = wire.LID(plan.RecordedLID(&f.Nodes[node], 0)), tables[f.Nodes[node].GUID]
		}
		for _, e := range s.EndPorts {
			lids[f.Nodes[e.Node].PortGUID(e.Port)] = e
		}
		for i := range g.Ends {
			e := lids[g.Ends[i].GUID]
			g.Ends[i].LID, g.Ends[i].LMC = wire.LID(plan.RecordedLID(&f.Nodes[e.Node], e.Port)), f.Nodes[e.Node].LMC
		}
		g.Ends = slices.DeleteFunc(g.Ends, func(e routing.End) bool { return e.LID == 0 }) // those are inactive
		if len(rows) == 0 || slices.ContainsFunc(rows, func(row []byte) bool { return row == nil }) {
			continue
		}
		if r := routing.Check(routing.NewTables(g, rows)); r.Unreachable > 0 {
			x.find("unreachable", x.firstNamed(r.Faults[0], s), "Have the subnet manager sweep again, and look in its log for errors of routing.",
				"%d of %d paths in the forwarding tables fail; for one, %s", r.Unreachable, r.Paths, r.Faults[0])
		}
	}
}

// checkSlurm finds the hosts that topology.conf puts on a switch with hosts that they share none with.
func (x *examination) checkSlurm(conf *dump.File) {
	switchesOf := map[string][]int{}
	for _, l := range x.links {
		for _, ends := range [...][2]int{{l.A.Node, l.B.Node}, {l.B.Node, l.A.Node}} {
			if host := x.Nodes[ends[0]].Host; host != "" && !slices.Contains(switchesOf[host], ends[1]) {
				switchesOf[host] = append(switchesOf[host], ends[1])
			}
		}
	}
	nodes := conf.Fabric.Nodes
	for leaf, members := range conf.Fabric.Neighbours() {
		shared, usual, absent := map[int]int{}, -1, []string{}
		for _, m := range members {
			if host := nodes[m].Host; host != "" && switchesOf[host] == nil {
				absent = append(absent, host)
			}
			for _, sw := range switchesOf[nodes[m].Host] {
				if shared[sw]++; shared[sw] > shared[usual] {
					usual = sw
				}
			}
		}
		for _, m := range members {
			if own := switchesOf[nodes[m].Host]; own != nil && !slices.Contains(own, usual) {
				adapters, _ := x.index.Nodes(nodes[m].Host) // it has a cable
				x.find("slurm", topology.Endpoint{Node: adapters[0]}, `Move the cable, or write the file again with "softib topo convert --to slurm".`,
					"%s has the host under %s, with hosts of %s, but it is cabled to %s", conf.Name, nodes[leaf].Name, x.Nodes[usual].Name, x.Nodes[own[0]].Name)
			}
		}
		if len(absent) > 0 {
			x.find("slurm", topology.Endpoint{Node: max(usual, 0)}, "Check that those hosts are up, and that their adapters' descriptions have the names that Slurm uses.",
				"%s has hosts under %s that are not in the fabric: %s", conf.Name, nodes[leaf].Name, someOf(absent))
		}
	}
}

// someOf lists the first few names.
func someOf(names []string) string {
	if len(names) > shownPorts {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:shownPorts], ", "), len(names)-shownPorts)
	}
	return strings.Join(names, ", ")
}
