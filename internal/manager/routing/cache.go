package routing

import (
	"reflect"
	"sync"
)

// A Cache remembers the last subnet that was routed from scratch, for the runs of a simulation, which
// mostly have the same one. Any goroutine may use it. The zero Cache is empty, and a nil one remembers nothing.
type Cache struct {
	mu      sync.Mutex
	graph   *Graph
	options Options
	tables  func() *Tables
}

// Route gives the same result as [Route].
func (c *Cache) Route(g *Graph, o Options) *Tables {
	if c == nil || o.Previous != nil {
		return Route(g, o)
	}
	c.mu.Lock()
	if !reflect.DeepEqual(c.options, o) || !reflect.DeepEqual(c.graph, g) {
		c.graph, c.options, c.tables = g, o, sync.OnceValue(func() *Tables { return Route(g, o) })
	}
	tables := c.tables
	c.mu.Unlock()
	return tables()
}
