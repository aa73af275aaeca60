package opensm

import (
	"strings"

	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// readNameMap reads lines of a node GUID and a name in quotes. The name takes the
// place of the description in naming the node; the description itself stays.
func (r *reader) readNameMap(text string) error {
	index := plan.NewIndex(r.Fabric)
	names := make(map[int]int) // the line that renamed each node
	for number, line := range textfile.Lines(text) {
		if line == "" || line[0] == '#' {
			continue
		}
		c := textfile.Cursor(line)
		guid, err := ib.ParseGUID(c.Word())
		name, quoted := c.Between('"', '"')
		if !quoted {
			name, _, _ = strings.Cut(string(c), "#")
		}
		if name = strings.TrimSpace(name); err != nil || name == "" || name[0] == '"' {
			return r.Errorf(number, `want a GUID and a name, as in 0x0002c903007b78b0 "leaf1"`)
		}
		e, known := index.ByGUID(guid)
		if !known {
			r.Warn(number, "no node of the fabric has the GUID %v", guid)
			continue
		}
		if first := names[e.Node]; first != 0 {
			r.Warn(number, "%v already has a name on line %d, which is kept", guid, first)
			continue
		}
		names[e.Node] = number
		nodename.FromMap(&r.Nodes[e.Node], name)
	}
	r.separateNames(names)
	return nil
}

// separateNames names a node after its GUID if the name that the map gave it is taken or invalid.
func (r *reader) separateNames(lines map[int]int) {
	uses := make(map[string]int)
	hosts := make(map[string]bool)
	for i := range r.Nodes {
		uses[r.Nodes[i].Name]++
		hosts[r.Nodes[i].Host] = true
	}
	plain := make(map[string]bool) // names that the map did not give
	for i := range r.Nodes {
		plain[r.Nodes[i].Name] = plain[r.Nodes[i].Name] || lines[i] == 0
	}
	for i := range r.Nodes {
		if n := &r.Nodes[i]; lines[i] != 0 && (uses[n.Name] > 1 || hosts[n.Name] || plain[n.Host] || plan.CheckName(n) != nil) {
			wanted := n.Name
			n.Host, n.Device = "", ""
			nodename.FromGUID(n)
			r.Warn(lines[i], "the name %s is taken or too long, so the node is named %s", textfile.Quote(wanted), n.Name)
		}
	}
}
