package sim

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/topology"
)

// A run is one simulation. All but simulate itself is called with the fabric locked.
type run struct {
	*cluster.Cluster
	ops      *ops.Fabric
	scenario scenario.Variant
	// origin is when the subnet was up. Times in scenarios and results count from it.
	origin clock.Time
	mtu    wire.MTU
	// ports are the cabled ones.
	ports []*node.Port

	hosts       hostSet
	traffic     []*traffic
	connections []*connection
	spareIDs    []uint64
	observer    observer

	// open counts the messages under way and the timers that will send more.
	open int
	// plannedUntil is the latest instant at which the scenario has something happen.
	plannedUntil clock.Time
	outcome      Outcome
	warnings     []string
	err          error
}

func simulate(ctx context.Context, v scenario.Variant, f *topology.Fabric, routes *routing.Cache, progress func(share float64), result *Run) (err error) {
	progress(0)
	if v.Rate.Valid() {
		if f, err = atRate(f, v.Rate); err != nil {
			return v.Blame(err, "rate")
		}
	}
	if v.Switch.Adaptive != nil {
		f = withAdaptive(f, *v.Switch.Adaptive)
	}
	// The subnet comes up four times as fast untimed. But congestion control's timers run from the
	// fabric's start, so their phase depends on how long that took.
	engine := fabric.Options{Virtual: true, Timed: v.Congestion.On, Seed: v.Seed}
	c, err := ops.New(f, ops.Options{Options: cluster.Options{Engine: engine, Routes: routes}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	startTiming := func() {
		c.StartTiming()
		c.BufferBlocks, c.CreditLoss = int(v.Switch.Buffer/link.BlockLen), v.Switch.CreditLoss
		c.SwitchLatency = clock.FromDuration(v.Switch.Latency)
	}
	if engine.Timed {
		c.Do(startTiming)
	}
	if err := c.Up(ctx); err != nil {
		return err
	}
	if err := takeDown(ctx, c, v.Down); err != nil {
		return v.Blame(err, "down")
	}
	if !engine.Timed {
		c.Do(startTiming)
	}
	r := &run{Cluster: c.Cluster, ops: c, scenario: v, warnings: slices.Clone(v.Warnings)}
	if c.Do(func() { err = r.setUp(ctx) }); err != nil {
		return err
	}
	limit := clock.Never
	if v.Duration != 0 {
		limit = r.origin + clock.FromDuration(v.Duration)
	}
	const eventsPerLook, eventsPerAdvice = 1 << 12, 1 << 21
	events := 0
	c.RunUntil(limit, func() bool {
		if events++; events%eventsPerLook == 0 {
			r.fail(cmp.Or(ctx.Err(), r.jobFailure()))
			progress(r.progress())
		}
		if events%eventsPerAdvice == eventsPerLook && len(r.ports) > link.PortsInCache {
			useHugePages(r.ports[0])
		}
		return r.open == 0 || r.outcome != "" || r.err != nil
	})
	if !r.fail(r.jobFailure()) {
		c.Do(func() { *result = r.result() })
		progress(1)
	}
	return r.err
}

func (r *run) setUp(ctx context.Context) error {
	r.origin, r.Dropped = r.Clock.Now(), 0
	for _, l := range r.Topology.Links {
		r.ports = append(r.ports, r.Port(l.A), r.Port(l.B))
	}
	if err := cmp.Or(r.chooseMTU(), r.equip(), r.findHosts()); err != nil {
		return err
	}
	for i := range r.scenario.Faults {
		if err := r.scheduleFault(&r.scenario.Faults[i]); err != nil {
			return r.scenario.Blame(err, "faults", i)
		}
	}
	for i := range r.scenario.Traffic {
		if err := r.addTraffic(ctx, i); err != nil {
			return r.scenario.Blame(err, "traffic", i)
		}
		r.traffic[i].warnOfUnusedKeys()
	}
	r.TimedTrains = r.wantsTrains()
	r.observer.start(r)
	return nil
}

func (r *run) jobFailure() (err error) {
	for _, t := range r.traffic {
		if t.job != nil {
			err = cmp.Or(err, t.job.failure())
		}
	}
	return err
}

// warn adds a line to the result's warnings, unless it is there.
func (r *run) warn(text string) {
	if !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}

// fail ends the run with an error, unless that is nil. It reports whether the run has failed.
func (r *run) fail(err error) bool {
	r.err = cmp.Or(r.err, err)
	return r.err != nil
}

// plan calls f at an instant of the scenario.
func (r *run) plan(at clock.Time, f func()) {
	r.plannedUntil = max(r.plannedUntil, at)
	r.Clock.At(&clock.Timer{Fire: f}, at)
}

// planWork is plan for something that the run must not end before.
func (r *run) planWork(at clock.Time, f func()) {
	r.open++
	r.plan(at, func() {
		f()
		r.open--
	})
}
