package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/findings"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/ops"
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
	// Findings says what becomes of those of a strict fabric.
	Findings findings.Options
	// Isolate gives each host a network namespace, with IPoIB.
	Isolate bool
	// Parts, unless nil, makes the instance one part of the fabric.
	Parts *peers.Options

	// Progress is told what Start is doing.
	Progress func(text string)
}

// An Instance is a running fabric with everything on it.
type Instance struct {
	*service.Env
	Peers    *peers.Peers
	Findings *findings.Service

	hosts   *hosts.Service
	inspect *inspect.Service

	file, path string
	started    time.Time
	stop       context.CancelFunc
	closed     chan struct{}
	closers    []func() error
}

// Start builds the fabric, waits for its subnet, and serves the control socket.
// The context bounds only the start.
func Start(ctx context.Context, opts Options) (*Instance, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	in := &Instance{file: opts.File, started: time.Now(), stop: stop, closed: make(chan struct{})}
	if info, err := os.Stat(opts.File); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(opts.File, "/dev/") {
		in.path, _ = filepath.Abs(opts.File) // with no working directory, it stays empty
	}
	defer context.AfterFunc(ctx, stop)()
	if err := in.start(life, opts); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Instance) start(ctx context.Context, opts Options) error {
	if err := (*plan.Fabric)(opts.Topology).CheckHostNames(); err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(opts.File, "the fabric"), err)
	}
	socket, err := control.Listen(opts.Dir)
	if err != nil {
		return err
	}
	in.onClose(socket.Release)
	if opts.StateDir != "" {
		release, err := socket.ClaimState(opts.StateDir, opts.Parts != nil)
		if err != nil {
			return err
		}
		in.onClose(release)
	}

	f, err := ops.New(opts.Topology, ops.Options{Isolate: opts.Isolate, Options: cluster.Options{
		Engine: opts.Engine, NoManager: opts.NoManager, Managers: opts.Managers, StateDir: opts.StateDir, Log: opts.Log, Progress: opts.Progress,
	}})
	if err != nil {
		return err
	}
	in.onClose(f.Close)
	in.Env = service.NewEnv(f, service.Options{
		Dir: opts.Dir, Log: opts.Log, Isolate: opts.Isolate, InParts: opts.Parts != nil, Engine: opts.Engine, Done: ctx.Done(),
	})
	if err := in.startServices(ctx, opts); err != nil {
		return err
	}

	server := &http.Server{Handler: in.API.Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(socket) }() // returns when the server is closed
	in.onClose(server.Close)
	if !in.InParts {
		return nil
	}
	go func() { _ = server.Serve(in.Place.Mesh) }()
	return in.Peers.Meet(ctx)
}

// onClose has Close call f, before all that was added earlier. It is for use while starting.
func (in *Instance) onClose(f func() error) { in.closers = append(in.closers, f) }

// Close ends the instance's programs and services, and releases its directory. The owner of the
// instance calls it once, at the latest when Done is closed.
func (in *Instance) Close() error {
	in.beginStop()
	var err error
	for _, f := range slices.Backward(in.closers) {
		err = errors.Join(err, f())
	}
	in.closers = nil
	close(in.closed)
	return err
}

// beginStop takes the last findings before anything kills the programs.
func (in *Instance) beginStop() {
	if in.Findings != nil {
		_ = in.Findings.Close() // any error comes again when the services close
	}
	in.stop()
}
