package nodename

import (
	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/plan"
)

var guidName = lazyregexp.New(`^(host|switch|router|aggregation)-[0-9a-f]{16}(/|$)`)

// IsUnnamed reports whether a node has only the name that [FromGUID] gives.
func IsUnnamed(n *plan.Node) bool { return guidName().MatchString(n.Name) }
