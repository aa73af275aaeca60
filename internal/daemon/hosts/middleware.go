package hosts

import (
	"maps"
	"slices"

	"github.com/softib/softib/internal/api"
)

// ListActivity reports on each host that has run a program.
var ListActivity = api.Private("hosts/activity", "Say which middleware each host has loaded, and how much it has sent", api.Gather, (*Service).listActivity)

// An Activity counts what a host has done since the fabric started.
type Activity struct {
	Host string `json:"host"`
	// Loads says how often programs have looked for the library of each middleware.
	Loads map[string]int `json:"loads"`
	// Sent is the bytes that the host's adapters have sent, apart from management datagrams.
	Sent uint64 `json:"sent"`
}

// A host with a generic adapter gives these settings to its programs. An MPI job needs them on all of its hosts.
var (
	// UCXOnAnyDevice has Open MPI take UCX. It would otherwise do so only for Mellanox's devices, and take TCP for others.
	UCXOnAnyDevice = []string{"OMPI_MCA_opal_common_ucx_tls=any", "OMPI_MCA_opal_common_ucx_devices=any"}
	// WeakFence turns off UCX's strong fence, which reads with a key that only a peer with DEVX has.
	// Old versions lack the setting, and would warn of it.
	WeakFence = []string{"UCX_FENCE_MODE=weak", "UCX_WARN_UNUSED_ENV_VARS=n"}
)

// middleware names the software that falls back to TCP or shared memory without a word, by its libraries.
var middleware = map[string]string{
	"libmpi": "MPI", "libmpich": "MPI", "libucp": "UCX", "libfabric": "libfabric", "libnccl": "NCCL", "libgloo": "Gloo",
}

// Bypassed compares two answers of ListActivity. If middleware ran on several hosts between them and none
// of those hosts sent anything, it returns the hosts and the names of the middleware.
func Bypassed(before, after []Activity) (hosts, names []string) {
	earlier := map[string]Activity{}
	for _, a := range before {
		earlier[a.Host] = a
	}
	used := map[string]bool{}
	for _, a := range after {
		ran := false
		for name, loads := range a.Loads {
			if loads > earlier[a.Host].Loads[name] {
				ran, used[name] = true, true
			}
		}
		if !ran {
			continue
		}
		if a.Sent != earlier[a.Host].Sent {
			return nil, nil
		}
		hosts = append(hosts, a.Host)
	}
	if len(hosts) < 2 {
		return nil, nil
	}
	// An MPI loads the libraries of all its transports, whichever it then uses.
	if used["MPI"] {
		return hosts, []string{"MPI"}
	}
	return hosts, slices.Sorted(maps.Keys(used))
}
