package daemon

import (
	"context"
	"fmt"
	"io"

	"github.com/softib/softib/internal/daemon/captures"
	"github.com/softib/softib/internal/daemon/counters"
	"github.com/softib/softib/internal/daemon/findings"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/monitoring"
	"github.com/softib/softib/internal/daemon/networks"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/daemon/programs"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/internal/daemon/scripts"
	"github.com/softib/softib/internal/daemon/storage"
	"github.com/softib/softib/topology"
)

// startServices is the list of services, in the order in which they start. They stop in the
// opposite order. Every fabric has them all, so one with nothing to do must cost nothing.
func (in *Instance) startServices(ctx context.Context, opts Options) (err error) {
	env := in.Env
	in.Peers = &peers.Peers{Env: env, Parts: opts.Parts, NoManager: opts.NoManager, Progress: opts.Progress}
	env.API.Provide(in)
	in.add(in.Peers)
	if in.hosts, err = hosts.Start(env); err != nil {
		return fmt.Errorf("programs: %w", err)
	}
	in.add(in.hosts)
	in.hosts.OnFailure(in.stop)

	if err := in.bringUpSubnet(ctx, opts.Topology); err != nil {
		return err
	}

	hostNetworks, err := networks.Start(env, in.hosts)
	if err != nil {
		return err
	}
	in.add(hostNetworks)
	disks, err := storage.Start(ctx, env, in.hosts)
	if err != nil {
		return err
	}
	in.add(disks)
	in.inspect = inspect.New(env)
	in.inspect.Observe = in.hosts.Observe
	routes := routecheck.New(env, in.inspect)
	in.add(in.inspect, routes, monitoring.New(env, in.inspect, routes))
	in.add(scripts.New(env), counters.New(env), captures.New(env, in.Peers), programs.New(env, in.hosts, in.Peers))

	// Programs end before the services that they use. Any error comes again when in.hosts closes.
	in.onClose(func() error { _ = in.hosts.EndPrograms(); return nil })
	if in.Findings, err = findings.Start(env, in.hosts, opts.Findings); err != nil {
		return err
	}
	in.add(in.Findings)
	return nil
}

// add has the routes of each service served, and closes it with the instance if it can be closed.
func (in *Instance) add(services ...any) {
	for _, s := range services {
		in.API.Provide(s)
		if closer, ok := s.(io.Closer); ok {
			in.onClose(closer.Close)
		}
	}
}

// bringUpSubnet waits for the managers. A fabric in parts only joins the others, because its
// subnet cannot come up until they can reach its routes.
func (in *Instance) bringUpSubnet(ctx context.Context, file *topology.Fabric) error {
	if !in.InParts {
		return in.Ops.Up(ctx)
	}
	if err := in.Peers.Join(file); err != nil {
		return err
	}
	in.API.Peers, in.Ops.Parts = in.Peers, in.Peers
	in.onClose(in.Place.Mesh.Close)
	if err := in.Ops.Restore(); err != nil {
		return err
	}
	go in.Peers.FollowJoins(ctx)
	return nil
}
