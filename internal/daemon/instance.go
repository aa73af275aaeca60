package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/linux/isolate"
	"github.com/softib/softib/internal/parts"
	"github.com/softib/softib/topology"
)

// Options describe an instance.
type Options struct {
	// Dir holds the control socket.
	Dir      string
	Topology *topology.Fabric
	// File names where Topology came from.
	File string
	Log  *slog.Logger
	// Engine says how the fabric runs.
	Engine fabric.Options
	// NoManager, Managers and StateDir are as in cluster.Options.
	NoManager bool
	Managers  []topology.Manager
	StateDir  string
	// Isolate gives each host a network namespace, with IPoIB.
	Isolate bool
	// Parts, unless nil, makes the instance one part of the fabric.
	Parts *PartOptions
	// Progress is told what Start is doing.
	Progress func(text string)
}

// An Instance is a running fabric with everything on it.
type Instance struct {
	Options
	Cluster *cluster.Cluster
	// Fabric is the cluster's.
	Fabric *fabric.Fabric
	mesh   *parts.Mesh
	// standbys are the managers that wait for the other parts, under the fabric's lock.
	standbys []topology.Manager
	journal  journal
	started  time.Time
	hosts    func() []topology.Host
	// endPrograms kills the programs on all hosts. It may be called more than once.
	endPrograms func() error

	closed   chan struct{}
	done     <-chan struct{}
	stop     context.CancelFunc
	services sync.Map // name to state
	closers  []func() error
}

// Start builds the fabric, waits for its subnet, and serves the control socket.
// The context bounds only the start.
func Start(ctx context.Context, opts Options) (*Instance, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	in := &Instance{Options: opts, started: time.Now(), done: life.Done(), stop: stop, closed: make(chan struct{})}
	in.hosts = func() []topology.Host { return in.Fabric.Hosts() }
	if opts.Isolate {
		in.hosts = func() []topology.Host { return isolate.Hosts(in.Fabric.Hosts()) }
	}
	in.endPrograms = func() error { return nil }
	defer context.AfterFunc(ctx, stop)()
	if err := in.start(life); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Instance) start(ctx context.Context) error {
	control, err := listenControl(in.Dir)
	if err != nil {
		return err
	}
	in.onClose(control.release)
	in.Cluster, err = cluster.New(in.Topology, cluster.Options{
		Engine: in.Engine, NoManager: in.NoManager, Managers: in.Managers, StateDir: in.StateDir, Log: in.Log, Progress: in.Progress,
	})
	if err != nil {
		return err
	}
	in.Fabric = in.Cluster.Fabric
	in.onClose(in.Cluster.Close)
	if err := in.startServices(ctx, beforeSubnet); err != nil {
		return err
	}
	if in.Parts == nil {
		err = in.Cluster.Up(ctx)
	} else {
		err = in.joinParts()
	}
	if err != nil {
		return err
	}
	for _, when := range []stage{afterSubnet, afterProtocols} {
		if err := in.startServices(ctx, when); err != nil {
			return err
		}
	}
	in.onClose(in.endPrograms) // before the services that they use
	server := &http.Server{Handler: in.Handler(everything), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(control) }() // returns when the server is closed
	in.onClose(server.Close)
	if in.mesh == nil {
		return nil
	}
	go func() { _ = server.Serve(in.mesh) }()
	return in.meetParts(ctx)
}

// Done is closed when the instance has been asked to stop. Its owner then calls Close.
func (in *Instance) Done() <-chan struct{} { return in.done }

// settle waits until the subnet managers have dealt with what has changed.
func (in *Instance) settle(ctx context.Context) {
	if in.mesh != nil {
		in.settleParts(ctx)
		in.shareGuestKeys(ctx)
		return
	}
	_ = in.Cluster.Settle(ctx) // the change is made, whether or not the caller still waits
}
