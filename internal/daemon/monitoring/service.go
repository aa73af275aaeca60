package monitoring

import (
	"cmp"
	"sync"

	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/monitor"
)

// A Service polls the ports and boards of this part.
type Service struct {
	*service.Env
	inspect *inspect.Service
	routes  *routecheck.Service
	watch   *watch
}

// New returns the service of a fabric. It polls nothing until a route asks.
func New(env *service.Env, views *inspect.Service, routes *routecheck.Service) *Service {
	w := &watch{subnets: sync.OnceValue(env.Topology.Subnets), policies: sync.OnceValue(env.Topology.Policies)}
	svc := &Service{Env: env, inspect: views, routes: routes, watch: w}
	config := monitor.Config{
		Clock: &env.Fabric.Clock, Second: clock.Second, Timeout: env.MADTimeout(),
		Targets: func() []monitor.Target { return svc.monitorTargets(w) }, Polled: w.polled.Wake,
	}
	if env.Engine.Timed {
		config.Second = clock.Time(float64(clock.Second) * cmp.Or(env.Engine.Pace, 1))
	}
	w.Monitor = monitor.New(config)
	return svc
}
