package fabricfile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

func (r *yamlReader) addNodes() error {
	if r.file.Model != nil {
		Draft{Fabric: r.fabric}.SetModel(*r.file.Model)
	}
	for i, h := range r.file.Hosts {
		if err := r.addHosts(plan.Path{"hosts", i}, h); err != nil {
			return err
		}
	}
	for _, list := range []struct {
		key     string
		kind    plan.Kind
		entries []nodeEntry
	}{{"switches", plan.Switch, r.file.Switches}, {"routers", plan.Router, r.file.Routers}, {"adapters", plan.Adapter, r.file.Adapters}} {
		for i, e := range list.entries {
			if err := r.addEntry(plan.Path{list.key, i}, list.kind, "", e); err != nil {
				return err
			}
		}
	}
	return nil
}

var errNoName = errors.New("it needs a name")

func (r *yamlReader) addHosts(at plan.Path, h hostEntry) error {
	if h.Name == "" {
		return plan.FlawAt(at, errNoName)
	}
	names, err := hostlist.Expand(h.Name)
	if err != nil {
		return plan.FlawAt(at, err)
	}
	if len(h.Adapters) == 0 {
		h.Adapters = []nodeEntry{{}}
	}
	for _, host := range names {
		for i, e := range h.Adapters {
			first, given := len(r.fabric.Nodes), e.Name != ""
			e.Name, e.Model = cmp.Or(e.Name, plan.DeviceName(i)), cmp.Or(e.Model, r.file.Model)
			if err := r.addEntry(at.With("adapters", i), plan.Adapter, host, e); err != nil {
				return err
			}
			for n := first; given && n < len(r.fabric.Nodes); n++ {
				r.named[n] = true
			}
		}
	}
	return nil
}

// usualPorts is the size of a node that gives none.
var usualPorts = map[plan.Kind]int{plan.Adapter: 1, plan.Switch: 36, plan.Router: 2}

func (r *yamlReader) addEntry(at plan.Path, kind plan.Kind, host string, e nodeEntry) error {
	if e.Name == "" {
		return plan.FlawAt(at, errNoName)
	}
	names, err := hostlist.Expand(e.Name)
	if err != nil {
		return plan.FlawAt(at, err)
	}
	ports := cmp.Or(e.Ports, usualPorts[kind])
	for _, name := range names {
		n := plan.NewNode(kind, name, ports)
		if host != "" {
			n = plan.NewAdapter(host, name, ports)
		}
		r.nodeFrom[len(r.fabric.Nodes)] = at
		if err := cmp.Or(e.apply(&n), plan.CheckNode(&n)); err != nil {
			return plan.FlawAt(plan.Path{plan.InNodes, len(r.fabric.Nodes)}, err)
		}
		if r.ports += ports; r.ports > plan.MaxFabricPorts {
			return plan.FlawAt(at, plan.ErrTooManyPorts)
		}
		if r.fabric.AddNode(n) == plan.MaxNodes {
			return plan.FlawAt(at, plan.ErrTooManyNodes)
		}
	}
	return nil
}

// apply sets what the entry gives. Its lists start at port 1, or hold a switch's port 0.
func (e *nodeEntry) apply(n *plan.Node) error {
	const mostVendor, mostDevice = 1<<24 - 1, 1<<16 - 1
	if e.GUID != 0 {
		plan.SetGUID(n, e.GUID)
	}
	if e.Description != nil {
		n.Description = *e.Description
	}
	if e.DeviceID > mostDevice || e.VendorID != nil && *e.VendorID > mostVendor {
		return fmt.Errorf("the vendor-id of %s has 24 bits at most, and its device-id 16", n.Name)
	}
	if e.VendorID != nil {
		n.VendorID = uint32(*e.VendorID)
	}
	n.SystemGUID, n.DeviceID = cmp.Or(e.SystemGUID, n.SystemGUID), uint16(e.DeviceID)
	if e.Model != nil {
		if n.Host == "" {
			return fmt.Errorf("%s cannot have a model: only a host's adapters do", n.Name)
		}
		plan.SetModel(n, *e.Model)
	}
	n.EnhancedPort0, n.LMC = e.EnhancedPort0, e.LMC
	guids := n.PortGUIDs[plan.FirstEndPort(n):]
	if max(len(e.PortGUIDs), len(e.LIDs)) > len(guids) {
		return fmt.Errorf("%s can have at most %d port-guids and lids", n.Name, len(guids))
	}
	copy(guids, e.PortGUIDs)
	if len(e.LIDs) > 0 {
		n.LIDs = make([]uint16, len(n.PortGUIDs))
		copy(n.LIDs[plan.FirstEndPort(n):], e.LIDs)
	}
	return nil
}

// addGateways adds the adapters of the gateways that are built into switches.
func (r *yamlReader) addGateways() error {
	f := r.fabric
	for i, g := range f.Gateways {
		if g.In == "" || f.NodeNamed(g.Name) >= 0 {
			continue
		}
		at, host := plan.Path{"gateways", i}, f.NodeNamed(g.In)
		if host < 0 || f.Nodes[host].Kind != plan.Switch || !textfile.IsPlainName(g.Name) {
			continue // checkGateways says so
		}
		r.nodeFrom[len(f.Nodes)], r.linkFrom[len(f.Links)] = at, at
		f.Nodes[host].Ports++
		inner := plan.Endpoint{Node: host, Port: f.Nodes[host].Ports}
		f.Connect(inner, plan.Endpoint{Node: f.AddNode(plan.NewNode(plan.Adapter, g.Name, 1)), Port: 1}, cmp.Or(r.file.Rate, commonestRate(f)))
	}
	return nil
}
