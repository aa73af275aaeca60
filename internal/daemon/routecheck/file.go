package routecheck

import (
	"context"
	"errors"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
)

// CheckFabric judges the tables that "softib up" would install for a fabric. It brings the subnets
// up with the same managers, in this process and on the virtual clock, and checks their switches
// as it would a running fabric's. It starts no host, gateway or disk.
func CheckFabric(ctx context.Context, f *topology.Fabric, req RouteCheckRequest) (result RouteCheck, err error) {
	c, err := ops.Start(ctx, f, ops.Options{Options: cluster.Options{Engine: fabric.Options{Virtual: true}}})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	env := service.NewEnv(c, service.Options{})
	svc := New(env, inspect.New(env))
	env.API.Provide(svc.inspect)
	env.API.Provide(svc)
	return CheckRoutes.Call(ctx, env.API, req)
}
