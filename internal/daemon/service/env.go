package service

import (
	"log/slog"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/topology"
)

// Options are the settings of a running fabric that its services need.
type Options struct {
	// Dir holds the control socket.
	Dir string
	Log *slog.Logger
	// Isolate gives each host a network namespace, with IPoIB.
	Isolate bool
	// InParts says that the fabric runs in several processes. Place.Mesh is set once this one has joined them.
	InParts bool
	Engine  fabric.Options
	// Done is closed when the fabric has been asked to stop.
	Done <-chan struct{}
}

// An Env is this process's share of the running fabric.
type Env struct {
	Options
	Cluster *cluster.Cluster
	// Fabric and Topology are the cluster's.
	Fabric   *fabric.Fabric
	Topology *topology.Fabric
	Find     *lookup.Finder
	Place    *lookup.Placement
	// API is how one service calls the routes of another, on whichever parts those span.
	API *api.Server
}

// NewEnv returns the environment of a cluster, with no services yet.
func NewEnv(c *cluster.Cluster, opts Options) *Env {
	env := &Env{Options: opts, Cluster: c, Fabric: c.Fabric, Topology: c.Topology, API: new(api.Server)}
	env.Find, env.Place = lookup.New(c.Fabric)
	return env
}

// MADTimeout is how long a service waits for the answer to a management datagram.
func (env *Env) MADTimeout() time.Duration {
	if env.Engine.Timed {
		return 5 * time.Millisecond
	}
	return 50 * time.Millisecond
}

// Stopping reports whether the fabric has been asked to stop.
func (env *Env) Stopping() bool {
	select {
	case <-env.Done:
		return true
	default:
		return false
	}
}
