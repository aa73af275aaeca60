package dump

import (
	"cmp"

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
		if n.Name == "" && !guidID.MatchString(n.id) {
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
}
