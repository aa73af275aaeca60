package survey

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/fabricfile"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A Cluster is what a set of files says about a real cluster.
type Cluster struct {
	// Fabric has every cable that any file lists, also those that another shows to be down.
	Fabric *plan.Fabric
	// Firmware has an entry for each node whose firmware is known.
	Firmware map[int]dump.Node
	// Managers is nil if no file says which there are.
	Managers []Manager
	// Routed is the file that has forwarding tables, if Fabric is based on it.
	Routed *dump.File
	// Slurm is a topology.conf that was given beside real cables, or nil.
	Slurm    *dump.File
	Warnings []textfile.Warning

	// ports has the ports of all nodes. Those of node i start at first[i], with port 0.
	ports []Port
	first []int
	// byGUID has the node of each port GUID and node GUID.
	byGUID map[ib.GUID]int
}

// A Manager is a subnet manager, at a port of the fabric.
type Manager struct {
	dump.Manager
	At plan.Endpoint
}

// A Port is what the files say about one port.
type Port struct {
	State dump.PortState
	// StateFrom is the file that gave the state, and CableFrom the first that lists its cable. Either may be nil.
	StateFrom, CableFrom *dump.File
	// Best is the fastest rate that both ends of its link support, or zero.
	Best ib.Rate
	// Counters is nil if no file has them.
	*Counters
}

// Port returns what is known of a port.
func (c *Cluster) Port(e plan.Endpoint) *Port { return &c.ports[c.first[e.Node]+e.Port] }

// Ports yields the external ports of all nodes.
func (c *Cluster) Ports(yield func(plan.Endpoint, *Port) bool) {
	for i := range c.Fabric.Nodes {
		for port := 1; port <= c.Fabric.Nodes[i].Ports; port++ {
			if e := (plan.Endpoint{Node: i, Port: port}); !yield(e, c.Port(e)) {
				return
			}
		}
	}
}

// Combine joins one or more files. Their order does not matter, except that of two files of one
// format with no time, the later gives the names and rates. It may add to the fabric of one.
func Combine(files []*dump.File) (*Cluster, error) {
	files = slices.Clone(files)
	for _, f := range files {
		if f.Other != nil {
			files = append(files, f.Other)
		}
	}
	slices.Reverse(files)
	slices.SortStableFunc(files, func(a, b *dump.File) int { return cmp.Or(cmp.Compare(b.Format, a.Format), b.Taken.Compare(a.Taken)) })
	i := slices.IndexFunc(files, func(f *dump.File) bool { return f.Fabric != nil })
	if i < 0 {
		return nil, fabricfile.NoCables(files[0])
	}
	base := files[i]
	files = slices.Insert(slices.Delete(files, i, i+1), 0, base)
	c := &Cluster{Firmware: map[int]dump.Node{}}
	for _, f := range files {
		c.Warnings = append(c.Warnings, f.Warnings...)
	}
	if i := slices.IndexFunc(files[1:], func(f *dump.File) bool { return f.Format == dump.SlurmTopology }); i >= 0 {
		c.Slurm = files[i+1]
		files = slices.Delete(files, i+1, i+2)
	}
	if base.Format == dump.SlurmTopology {
		c.Warnings = append(c.Warnings, textfile.Warning{File: base.Name, Message: "this file has no ports or cables, so those that findings name are made up: add the output of ibnetdiscover"})
	}
	if slices.ContainsFunc(base.Nodes, func(n dump.Node) bool { return n.Table != nil }) {
		c.Routed = base
	}
	if err := c.joinCables(files); err != nil {
		return nil, err
	}
	if err := c.joinPorts(files); err != nil {
		return nil, err
	}
	c.joinNodes(files)
	return c, nil
}

// stateOrder lists the states from the one that says least to the one that says most about a fault.
var stateOrder = []dump.PortState{"", dump.Active, dump.Armed, dump.Init, dump.Polling, dump.Training, dump.Disabled}

// noteState takes the later of two states. Where the files do not show which that is, it takes the worse.
func (p *Port) noteState(state dump.PortState, from *dump.File) {
	if state == "" {
		return
	}
	order := 0
	if p.StateFrom != nil && !p.StateFrom.Taken.IsZero() && !from.Taken.IsZero() {
		order = from.Taken.Compare(p.StateFrom.Taken)
	}
	if cmp.Or(order, slices.Index(stateOrder, state)-slices.Index(stateOrder, p.State)) > 0 {
		p.State, p.StateFrom = state, from
	}
}

// joinPorts applies what the files say about single ports.
func (c *Cluster) joinPorts(files []*dump.File) error {
	find, names := portFinder{Cluster: c, files: files}, counterNames{}
	for _, f := range files {
		report, found := textfile.Report{File: f.Name}, 0
		for i := range f.Ports {
			from := &f.Ports[i]
			e, ok := find.port(from)
			if !ok {
				report.Warn(from.Line, "%s is not in %s, so what is said of it is skipped", describe(from), files[0].Name)
				continue
			}
			found++
			p := c.Port(e)
			// Files are in order of detail and then newest first, so an older rate never replaces a newer.
			p.Best = cmp.Or(p.Best, from.Best)
			if p.noteState(from.State, f); from.Counters != nil || !from.ReadAt.IsZero() {
				p.noteCounters(names.values(from.Counters), from.ReadAt)
			}
		}
		if found == 0 && len(f.Ports) > 0 {
			return notOneCluster(f, files[0])
		}
		c.Warnings = append(c.Warnings, report.Finish()...)
	}
	return nil
}

func notOneCluster(f, base *dump.File) error {
	if base.Format == dump.SlurmTopology {
		return textfile.Errorf(f.Name, 0, "its ports cannot be found in %s, since %v has no GUIDs or LIDs: add the output of ibnetdiscover", base.Name, base.Format)
	}
	return textfile.Errorf(f.Name, 0, "none of its ports is in %s: give files of one cluster, or compare a cluster with its plan by --plan", base.Name)
}

// joinNodes takes firmware and managers from the first file that has them.
func (c *Cluster) joinNodes(files []*dump.File) {
	for _, f := range files {
		for _, n := range f.Nodes {
			if i, found := c.byGUID[n.GUID]; found && n.Firmware != "" && c.Firmware[i].Firmware == "" {
				c.Firmware[i] = n
			}
		}
		if c.Managers != nil || f.Managers == nil {
			continue
		}
		c.Managers = []Manager{}
		for _, m := range f.Managers {
			if i, found := c.byGUID[m.GUID]; found {
				c.Managers = append(c.Managers, Manager{m, plan.Endpoint{Node: i, Port: max(slices.Index(c.Fabric.Nodes[i].PortGUIDs, m.GUID), 0)}})
			}
		}
	}
}
