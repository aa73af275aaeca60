package monitoring

import (
	"sync"

	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/monitor"
	"github.com/softib/softib/topology"
)

// A Service polls the ports and boards of this part.
type Service struct {
	*service.Env
	inspect *inspect.Service
	routes  *routecheck.Service
	monitor *monitor.Monitor
	// These two are worked out when first needed.
	subnets  func() []topology.Subnet
	policies func() []topology.Policy
}

// New returns the service of a fabric. It polls nothing until a route asks.
func New(env *service.Env, views *inspect.Service, routes *routecheck.Service) *Service {
	svc := &Service{
		Env: env, inspect: views, routes: routes,
		subnets: sync.OnceValue(env.Topology.Subnets), policies: sync.OnceValue(env.Topology.Policies),
	}
	svc.monitor = monitor.New(monitor.Config{Fabric: env.Fabric, Timeout: env.MADTimeout(), Targets: svc.targets})
	return svc
}
