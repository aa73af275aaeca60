package fabricfile_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/topology"
)

func TestAFabricPastALimitIsRefusedInBoundedMemory(t *testing.T) {
	const mostBytes = 512 << 20
	var dump strings.Builder
	for i := range plan.MaxFabricPorts/topology.MaxPorts + 1 {
		fmt.Fprintf(&dump, "Switch %d \"s%d\"\n\n", topology.MaxPorts, i)
	}
	for text, want := range map[string]string{
		"version: 1\nfat-tree: {ports: 254, levels: 3}":                        "only 49151",
		"version: 1\ntorus: {size: [1000, 1000, 1000], hosts-per-switch: 1}":   "only 49151",
		"version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 9999}": "254",
		"version: 1\nswitches: {name: s, ports: 255}":                          "254",
		"version: 1\nswitches: {name: 's[1-20000]', ports: 254}":               "limit of 4000000 ports",
		"version: 1\nhosts: ['a[1-200000]', 'b[1-200000]']":                    "limit of 250000 nodes",
		dump.String(): "limit of 4000000 ports",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := topology.Parse("f", []byte(text))
		runtime.ReadMemStats(&after)
		configtest.FailsWith(t, err, want)
		if used := after.TotalAlloc - before.TotalAlloc; used > mostBytes {
			t.Errorf("refusing %.60q allocated %d MiB", text, used>>20)
		}
	}
}
