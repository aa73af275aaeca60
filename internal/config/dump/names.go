package dump

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

// nameNodes names nodes after their descriptions. Where that gives no name, or one
// that is not unique, the name comes from the GUID.
func (d *dump) nameNodes() {
	uses := make(map[string]int, len(d.nodes))
	hosts := make(map[string]bool)
	for _, n := range d.nodes {
		n.Description = plan.ClipDescription(n.Description)
		if nodename.FromDescription(&n.Node, n.Description); n.Name == "" || n.Kind == plan.Adapter && plan.ClipDescription(n.known) != n.Description {
			nodename.FromDescription(&n.Node, n.known)
		}
		if n.Name == "" && !guidID().MatchString(n.id) {
			nodename.FromDescription(&n.Node, textfile.ToPlainName(n.id))
		}
		uses[n.Name]++
		hosts[n.Host] = true
	}
	for _, n := range d.nodes {
		if n.Name == "" || uses[n.Name] > 1 || hosts[n.Name] {
			n.GUID = cmp.Or(n.GUID, plan.GUIDFor(n.id))
			nodename.FromGUID(&n.Node)
		}
	}
	d.renameUnresolvable()
}

// renameUnresolvable renames the hosts whose names programs could not use. Of names that differ
// only in case, the one in lower case stays.
func (d *dump) renameUnresolvable() {
	adapters, taken := map[string][]*dumpNode{}, map[string]bool{}
	for _, n := range d.nodes {
		taken[strings.ToLower(cmp.Or(n.Host, n.Name))] = true
		if n.Host != "" {
			adapters[n.Host] = append(adapters[n.Host], n)
		}
	}
	usable := plan.HostNames{}
	for _, host := range slices.Backward(slices.Sorted(maps.Keys(adapters))) {
		flaw := usable.Add(host)
		if flaw == nil {
			continue
		}
		first := adapters[host][0]
		name := "host-" + host
		if taken[strings.ToLower(name)] || !textfile.IsPlainName(name) || usable.Add(name) != nil {
			name = fmt.Sprintf("host-%016x", uint64(cmp.Or(first.GUID, plan.GUIDFor(first.id))))
		}
		d.Warn(cmp.Or(first.line, first.mentioned), "%v, so %s is named %s", flaw, host, name)
		for _, n := range adapters[host] {
			n.Name, n.Host = name+"/"+n.Device, name
		}
	}
}
