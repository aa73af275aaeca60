package networks

import (
	"context"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/linux/isolate"
	"github.com/softib/softib/internal/lookup"
)

// A Service has the networks of the hosts.
type Service struct {
	*service.Env
	// system is nil if the hosts are not isolated.
	system *isolate.System
}

// wakeHost starts the network of a host, whose address a host in another part has asked for.
var wakeHost = api.Internal("networks/wake", api.AtOwner, func(svc *Service, _ context.Context, req lookup.HostName) (api.None, error) {
	system, err := svc.isolated()
	if err == nil {
		_, err = system.Host(req.Host)
	}
	return api.None{}, err
})

// Start gives each host its network, if hosts are isolated. The subnet is up.
func Start(env *service.Env, machines *hosts.Service) (*Service, error) {
	if !env.Isolate {
		if len(env.Topology.Gateways) > 0 {
			env.Log.Warn("the gateways do not run without --isolate")
		}
		if len(env.Ops.Description().AllVNICs()) > 0 {
			env.Log.Warn("the virtual NICs are not made without --isolate")
		}
		return &Service{Env: env}, nil
	}
	part := 0
	if env.Place.Mesh != nil {
		part = env.Place.Mesh.Part
	}
	system, err := isolate.Start(isolate.Config{
		Directory: env.Cluster.Directory, Supervisor: machines.Supervisor, Log: env.Log, Part: part,
		Here: func(adapter int) bool { return env.Place.IsHere(env.Find.Node(adapter)) },
		// If that part is away, the address goes unanswered, as it should.
		WakeElsewhere: func(host string) { _, _ = wakeHost.Call(context.Background(), env.API, lookup.HostName{Host: host}) },
	})
	if err != nil {
		return nil, fmt.Errorf("--isolate: %w", err)
	}
	if err := env.Ops.SetNetworks(vnics{system}); err != nil {
		return nil, errors.Join(err, system.Close())
	}
	machines.Networks = system
	return &Service{Env: env, system: system}, nil
}

// Close ends the networks.
func (svc *Service) Close() error {
	if svc.system == nil {
		return nil
	}
	return svc.system.Close()
}
