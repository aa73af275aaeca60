package cluster

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/why"
)

// Adapt gives the switches the alternatives that go with the routes that m has written, if its
// subnet has adaptive routing. The architecture has no attribute for them, so like a router's
// routes they are an administrator's part. A switch forgets them when anyone changes its table.
func (m *Manager) Adapt() error {
	c := m.cluster
	if !c.adaptive[m.Subnet] || !slices.Contains(c.Masters(), m) || m.Routes() == nil {
		return nil
	}
	routes := m.Routes()
	all := routes.Alternatives()
	if all == nil {
		return fmt.Errorf("adaptive routing needs the fattree or updown engine, and this fabric has %s: set \"routing: updown\" in its file", routes.Engine)
	}
	for i, s := range routes.Graph().Switches {
		if index, err := c.Index.Node(s.GUID.String()); err == nil && c.Switch(index) != nil {
			c.Switch(index).SetAdaptive((*switches.Alternatives)(&all[i]))
		}
	}
	return nil
}

func (m *Manager) adaptOrWarn() {
	if err := m.Adapt(); err != nil {
		m.cluster.Explain(why.Event{Place: m.cluster.Port(m.At).Node.Place(), Kind: why.Warning, Cause: err.Error()})
	}
}
