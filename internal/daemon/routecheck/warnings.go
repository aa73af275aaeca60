package routecheck

import (
	"slices"

	"github.com/softib/softib/internal/cluster"
)

// Warnings says where the masters' routes are not those that the fabric file asks for. It takes the fabric's lock.
func Warnings(c *cluster.Cluster) (warnings []string) {
	c.Do(func() {
		for _, m := range c.Masters() {
			if routes := m.Routes(); routes != nil {
				warnings = append(warnings, routes.Warnings...)
			}
		}
		warnings = append(warnings, c.AdaptiveWarnings()...)
	})
	return slices.Compact(warnings)
}
