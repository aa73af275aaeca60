package cluster

import (
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/topology"
)

// readPolicies works out what each subnet's managers are to do.
func (c *Cluster) readPolicies() error {
	for _, given := range c.Topology.Policies() {
		p, err := policy.FromTopology(c.Topology, c.Index, given)
		if err != nil {
			return err
		}
		c.policies = append(c.policies, p)
		c.partitions = append(c.partitions, p.Partitions.Complete())
	}
	if c.Topology.Count(topology.Router) > 0 {
		c.Do(func() { c.routers = c.planRouters() })
	}
	return nil
}

// Policies returns the policy that the fabric file gives each subnet. The caller must not change them.
func (c *Cluster) Policies() []policy.Policy { return c.policies }

// Changes returns what Follow was last given.
func (c *Cluster) Changes() []manager.Changes { return c.changes }

// Follow gives each subnet's changes to its guests and to the cluster's own managers, whether
// they run now or start later. UpdatePrograms passes them on to managers that are programs.
func (c *Cluster) Follow(changes []manager.Changes) {
	c.changes = changes
	for i := range changes {
		c.partitions[i], c.changed = changes[i].Apply(c.policies[i].Partitions), c.changed || !changes[i].IsEmpty()
	}
	for _, m := range c.managers {
		if m.Running() {
			m.Follow(changes[m.Subnet])
		}
	}
	c.AllowGuestKeys()
}
