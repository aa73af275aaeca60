package fabricfile

import (
	"bufio"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/yamlfile"
	"github.com/softib/softib/internal/ib"
)

// Write writes the explicit form, without the values that a reader would derive.
func Write(f *plan.Fabric, w *bufio.Writer) {
	file := fabricFile{Version: versionFor(f), Rate: commonestRate(f), Sections: f.Sections}
	for _, h := range f.Hosts() {
		entry := hostEntry{Name: h.Name}
		for _, i := range h.Adapters {
			n := &f.Nodes[i]
			entry.Adapters = append(entry.Adapters, entryFor(n, n.Device, plan.NewAdapter(n.Host, n.Device, n.Ports)))
		}
		if name, short := entry.Adapters[0].Short(); short && name == plan.DefaultDevice && len(h.Adapters) == 1 {
			entry.Adapters = nil
		}
		file.Hosts = append(file.Hosts, entry)
	}
	lists := map[plan.Kind]*[]nodeEntry{plan.Switch: &file.Switches, plan.Router: &file.Routers, plan.Adapter: &file.Adapters}
	adapters := make(map[string]int)
	for i := range f.Nodes {
		if n := &f.Nodes[i]; n.Host == "" {
			*lists[n.Kind] = append(*lists[n.Kind], entryFor(n, n.Name, plan.NewNode(n.Kind, n.Name, n.Ports)))
		} else {
			adapters[n.Host]++
		}
	}
	end := func(e plan.Endpoint) string {
		switch n := &f.Nodes[e.Node]; {
		case n.Ports > 1:
			return f.PortName(e)
		case adapters[n.Host] == 1:
			return n.Host
		default:
			return n.Name
		}
	}
	for _, l := range f.Links {
		entry := linkEntry{From: end(l.A), To: end(l.B), MTU: l.MTU, Lanes: l.Lanes, Cable: l.Cable, LinkState: l.State}
		if l.Rate != file.Rate {
			entry.Rate = l.Rate
		}
		file.Links = append(file.Links, entry)
	}
	_, _ = w.Write(yamlfile.Encode(file)) // the caller's Flush reports it
}

// versionFor returns the lowest version that has all the keys which a fabric needs.
func versionFor(f *plan.Fabric) int {
	if len(f.Tenants)+len(f.VNICs)+len(f.PoweredOff)+len(f.Drained) > 0 ||
		slices.ContainsFunc(f.Links, func(l plan.Link) bool { return l.State != plan.LinkState{} }) ||
		slices.ContainsFunc(plan.ListedPartitions(&f.Sections), func(p plan.Partition) bool { return len(p.Except) > 0 }) ||
		slices.ContainsFunc(f.Gateways, func(g plan.Gateway) bool { return g.Pulled != 0 }) ||
		slices.ContainsFunc(f.Guests, func(g plan.Guest) bool { return f.Addresses[g.Name].IsValid() }) {
		return latestVersion
	}
	return formatVersion
}

func commonestRate(f *plan.Fabric) ib.Rate {
	var commonest ib.Rate
	counts := make(map[ib.Rate]int)
	for _, l := range f.Links {
		if counts[l.Rate]++; counts[l.Rate] > counts[commonest] {
			commonest = l.Rate
		}
	}
	return commonest
}

// entryFor returns the entry that turns plain, the node that its name alone gives, into n.
func entryFor(n *plan.Node, name string, plain plan.Node) nodeEntry {
	e := nodeEntry{Name: name, DeviceID: plan.Hex(n.DeviceID), EnhancedPort0: n.EnhancedPort0, LMC: n.LMC}
	if n.Ports != usualPorts[n.Kind] {
		e.Ports = n.Ports
	}
	if n.GUID != plain.GUID {
		e.GUID = n.GUID
		plan.SetGUID(&plain, n.GUID)
	}
	if n.SystemGUID != n.GUID {
		e.SystemGUID = n.SystemGUID
	}
	if first := plan.FirstEndPort(n); !slices.Equal(n.PortGUIDs[first:], plain.PortGUIDs[first:]) {
		e.PortGUIDs = n.PortGUIDs[first:]
	}
	if n.Description != plain.Description {
		e.Description = &n.Description
	}
	if n.Model != plan.Generic {
		e.Model = &n.Model
		if plan.SetModel(&plain, n.Model); n.DeviceID == plain.DeviceID {
			e.DeviceID = 0
		}
	}
	if n.VendorID != plain.VendorID {
		e.VendorID = new(plan.Hex(n.VendorID))
	}
	if len(n.LIDs) > 0 {
		e.LIDs = n.LIDs[plan.FirstEndPort(n):]
	}
	return e
}
