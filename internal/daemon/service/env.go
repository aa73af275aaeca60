package service

import (
	"log/slog"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/internal/record"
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
	// Ops changes the fabric, and has its description.
	Ops     *ops.Fabric
	Cluster *cluster.Cluster
	// Fabric and Topology are the cluster's.
	Fabric   *fabric.Fabric
	Topology *topology.Fabric
	Find     *lookup.Finder
	Place    *lookup.Placement
	// API is how one service calls the routes of another, on whichever parts those span.
	API *api.Server
	// Recorder is nil unless programs are recorded. It is set before the first program starts.
	Recorder *record.Recorder
}

// NewEnv returns the environment of a fabric that has no other service yet.
func NewEnv(f *ops.Fabric, opts Options) *Env {
	return &Env{Options: opts, Ops: f, Cluster: f.Cluster, Fabric: f.Fabric, Topology: f.Topology, Find: f.Find, Place: f.Place, API: f.API}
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
