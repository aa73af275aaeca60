package lookup

import (
	"slices"

	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// Filter reads a packet filter. A name in it follows its node through changes of LID.
func (f *Finder) Filter(text string) (match.Filter, error) {
	return match.Parse(text, func(name string) (func(wire.LID) bool, error) {
		nodes, err := f.Nodes(name)
		var ends []*node.Port
		for _, n := range nodes {
			if n.IsSwitch() {
				ends = append(ends, n.Ports[0])
			} else {
				ends = append(ends, n.Ports[1:]...)
			}
		}
		return func(lid wire.LID) bool {
			return slices.ContainsFunc(ends, func(p *node.Port) bool { return p.HasLID(lid) })
		}, err
	})
}
