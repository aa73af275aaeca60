package sim

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/topology"
)

// Options say how Simulate gets its inputs and shows its progress. The zero value works.
type Options struct {
	// Load, if set, replaces Scenario.LoadFabric. It is called once for each fabric.
	Load func(*scenario.Scenario) (*topology.Fabric, error)
	// Progress, if set, is often told what share of all runs is done. The calls come one at a time.
	Progress func(share float64)
}

// Simulate does every run of a scenario, as many at once as there are cores.
func Simulate(ctx context.Context, s *scenario.Scenario, o Options) (*Report, error) {
	in, err := loadInputs(ctx, s, o)
	if err != nil {
		return nil, err
	}
	variants := in.variants
	meter := &meter{show: o.Progress, shares: make([]float64, len(variants))}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	runs := make([]Run, len(variants))
	var routes routing.Cache
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(variants)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(variants)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				v := variants[i]
				if err := simulate(ctx, v, in.fabrics[v.Fabric], &routes, meter.of(int(i)), &runs[i]); err != nil {
					cancel(withSettings(err, v.Settings))
				}
			}
		})
	}
	workers.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return newReport(s.Name, runs), nil
}

func withSettings(err error, settings []scenario.Setting) error {
	if len(settings) == 0 {
		return err
	}
	return fmt.Errorf("%w (with %s)", err, describeSettings(settings))
}

func describeSettings(settings []scenario.Setting) string {
	words := make([]string, len(settings))
	for i, s := range settings {
		words[i] = s.Name + "=" + s.Value
	}
	return strings.Join(words, " ")
}

// atRate returns a copy of f in which every link has one rate. A cable that cannot carry it becomes
// the cheapest of the same length that can.
func atRate(f *topology.Fabric, rate topology.Rate) (*topology.Fabric, error) {
	changed := *f
	changed.Links = slices.Clone(f.Links)
	for i := range changed.Links {
		l := &changed.Links[i]
		if l.Rate = rate; l.Cable.Check(rate) != nil {
			l.Cable = topology.Cable{Medium: topology.MediumFor(rate, l.Cable.Length), Length: l.Cable.Length}
		}
	}
	return &changed, changed.Validate()
}
