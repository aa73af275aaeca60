package routecheck

import (
	"testing"

	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/service/servicetest"
)

func TestTheTablesInTheSwitchesAreJudged(t *testing.T) {
	env := servicetest.Env(t, "")
	views := inspect.New(env)
	env.API.Provide(views)
	env.API.Provide(New(env, views))
	if check := servicetest.Call(t, env.API, CheckRoutes, RouteCheckRequest{Dump: true}); !check.Subnets[0].OK() || len(check.Dump) == 0 {
		t.Fatalf("a healthy fabric gives %+v", check.Subnets[0])
	}

	// With the manager stopped, nothing routes around a pulled uplink.
	uplink := servicetest.Port(t, env, "leaf1:3")
	env.Fabric.Do(func() {
		env.Cluster.Masters()[0].Stop()
		uplink.Cable().SetCut(true)
	})
	if report := servicetest.Call(t, env.API, CheckRoutes, RouteCheckRequest{}).Subnets[0]; report.Unreachable == 0 {
		t.Errorf("stale routes give %+v", report)
	}
}
