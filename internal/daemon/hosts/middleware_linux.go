package hosts

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/node/adapter"
)

// psm3Verbs is for Intel MPI, which takes UCX only for Mellanox's devices. For others it takes PSM3, which would choose TCP.
const psm3Verbs = "PSM3_HAL=verbs"

// noDEVX finds the setting that turns DEVX off: in the environment, or on a command line such as that of env, sh or mpirun.
var noDEVX = regexp.MustCompile(`\bUCX_(IB_)?MLX5_DEVX=["']?(?i:n|no|off|0)\b`)

// withMiddlewareSettings adds the settings that middleware needs on this host, unless env has its own.
func (h *Host) withMiddlewareSettings(env, args []string) []string {
	if h.network == nil {
		// Open MPI's TCP transport would listen on the machine's address and port 1024 on each host, so that
		// each rank connected to itself. Ports that the kernel chooses differ.
		env = withMissing(env, "OMPI_MCA_btl_tcp_port_min_v4=0")
	}
	if slices.ContainsFunc(h.adapters, func(a *adapter.Adapter) bool { return a.Info.Model == plan.Generic }) {
		return withMissing(env, slices.Concat(UCXOnAnyDevice, WeakFence, []string{psm3Verbs})...)
	}
	if slices.ContainsFunc(slices.Concat(env, args), noDEVX.MatchString) {
		// UCX 1.22 would still move the address of each atomic operation, to suit another key that only DEVX makes.
		return withMissing(withMissing(env, "UCX_IB_INDIRECT_ATOMIC=n"), WeakFence...)
	}
	return env
}

// loadCounts counts the loads of each middleware on a host.
type loadCounts struct {
	mu     sync.Mutex
	counts map[string]int
}

func (h *Host) watchMiddleware() {
	h.loads.counts = map[string]int{}
	h.system.WatchLibraries(slices.Collect(maps.Keys(middleware)), func(library string) {
		h.loads.mu.Lock()
		defer h.loads.mu.Unlock()
		h.loads.counts[middleware[library]]++
	})
}

func (svc *Service) listActivity(context.Context, api.None) (list []Activity, _ error) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(svc.hosts)) {
		h := svc.hosts[name]
		h.loads.mu.Lock()
		a := Activity{Host: name, Loads: maps.Clone(h.loads.counts)}
		h.loads.mu.Unlock()
		svc.Fabric.Do(func() {
			for _, adapter := range h.adapters {
				a.Sent += adapter.DataSent
			}
		})
		list = append(list, a)
	}
	return list, nil
}
