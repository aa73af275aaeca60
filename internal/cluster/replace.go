package cluster

import (
	"errors"
	"slices"

	"github.com/softib/softib/topology"
)

// Replace puts a new unit in the place of node i. A manager that ran there goes on with its state on the new one.
func (c *Cluster) Replace(i int, unit *topology.Node) (err error) {
	masters := c.Masters()
	running := slices.DeleteFunc(slices.Clone(c.managers), func(m *Manager) bool { return m.At.Node != i || !m.Running() })
	for _, m := range running {
		m.Stop()
	}
	c.Fabric.Replace(i, unit)
	for _, m := range running {
		err = errors.Join(err, m.start(slices.Contains(masters, m)))
	}
	return err
}
