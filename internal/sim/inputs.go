package sim

import (
	"context"
	"fmt"

	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/internal/sim/workload"
	"github.com/softib/softib/internal/sim/workload/chakra"
	"github.com/softib/softib/internal/sim/workload/goal"
	"github.com/softib/softib/topology"
)

// inputs are the runs of a scenario, with the files that they name read once for all.
type inputs struct {
	variants []scenario.Variant
	fabrics  map[string]*topology.Fabric
}

func loadInputs(ctx context.Context, s *scenario.Scenario, o Options) (in inputs, err error) {
	if in.variants, err = s.Variants(); err != nil {
		return in, err
	}
	if in.fabrics, err = loadFabrics(in.variants, o.Load); err != nil {
		return in, err
	}
	return in, loadWorkloads(ctx, in.variants)
}

func loadFabrics(variants []scenario.Variant, load func(*scenario.Scenario) (*topology.Fabric, error)) (map[string]*topology.Fabric, error) {
	if load == nil {
		load = (*scenario.Scenario).LoadFabric
	}
	fabrics := make(map[string]*topology.Fabric)
	for _, v := range variants {
		if fabrics[v.Fabric] == nil {
			f, err := load(v.Scenario)
			if err != nil {
				return nil, err
			}
			fabrics[v.Fabric] = f
		}
	}
	return fabrics, nil
}

// loadWorkloads sets the graph of all traffic that names a workload.
func loadWorkloads(ctx context.Context, variants []scenario.Variant) (err error) {
	type source struct {
		path, dimensions string
		tflops           float64
	}
	graphs := make(map[source]*workload.Graph)
	for _, v := range variants {
		for i := range v.Traffic {
			t := &v.Traffic[i]
			key := source{t.Workload, fmt.Sprint(t.Dimensions), t.TFLOPS}
			switch {
			case t.Workload == "" || graphs[key] != nil:
			case chakra.IsTrace(t.Workload):
				graphs[key], err = chakra.Load(ctx, t.Workload, chakra.Options{FLOPS: t.TFLOPS * 1e12, Dimensions: t.Dimensions})
			default:
				graphs[key], err = goal.Load(ctx, t.Workload)
			}
			if t.Graph = graphs[key]; err != nil {
				return err
			}
		}
	}
	return nil
}
