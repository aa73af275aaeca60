package cluster

import (
	"testing"

	"github.com/softib/softib/internal/manager/routing"
)

func TestALargeSubnetIsMendedAndThenBalanced(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and on one thread")
	}
	const half, hosts = 13, 4394
	c := startClean(t, fatTree(t, 2*half))
	defer c.Close()
	uplink, err := c.Index.Ports("leaf40:26")
	if err != nil {
		t.Fatal(err)
	}
	c.Do(func() { c.Port(uplink[0]).Cable().SetCut(true) })
	if err := c.Settle(t.Context()); err != nil {
		t.Fatal(err)
	}
	var routes *routing.Tables
	c.Do(func() { routes = c.Masters()[0].Routes() })
	if r, least := routing.Check(routes), half*(hosts-half)/(half-1); routes.Hurried() || !r.OK() || r.Busiest() > least*105/100 {
		t.Errorf("the busiest link has %d routes, and the least is %d; faults %q", r.Busiest(), least, r.Faults)
	}
}
