package routing

import "testing"

func TestTheCacheSharesTablesOnlyBetweenEqualRequests(t *testing.T) {
	pair := func(port uint8) *Graph {
		return &Graph{Switches: []Switch{{GUID: 1, LID: 1}, {GUID: 2, LID: 2}}, Cables: []Cable{{A: Port{0, port}, B: Port{1, 1}}}}
	}
	var c Cache
	first := c.Route(pair(3), Options{})
	if c.Route(pair(3), Options{}) != first {
		t.Error("an equal graph was routed again")
	}
	if got := c.Route(pair(3), Options{Engine: MinHop}); got.Engine != MinHop || got == first {
		t.Errorf("minhop was asked for, and the tables are from %s", got.Engine)
	}
	if got := c.Route(pair(4), Options{Engine: MinHop}).Ports[0][2]; got != 4 {
		t.Errorf("the cable has moved to port 4, and the route is by port %d", got)
	}
}
