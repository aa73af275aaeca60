//go:build linux

package verbs

import (
	"testing"

	"github.com/softib/softib/internal/linux/memmap"
	"github.com/softib/softib/test/harness"
)

func TestRequestsTouchOnlyRegisteredMemory(t *testing.T) {
	harness.UpEachModel(t, harness.Config{File: twoDevices}, func(t *testing.T, f *harness.Fabric) {
		runCases(t, f, compile(t, "memory.c"))
		matches(t, f.Softib("why", "--last", "0").Output(),
			`a request of the peer writes to region 0x\w+, whose memory at 0x\w+ the program has given up by munmap`,
			`writes to window .* by mmap with MAP_FIXED`, `by mremap`, `by shmdt`, `by shmat`, `with brk`, `has called exec`,
			`more than softib keeps a copy of`, `the region has no bytes`, `past the end of /memfd:short`)
	})
}

func TestALimitOnFileSizeBoundsOnlyTheQueues(t *testing.T) {
	f := harness.New(t, harness.Config{})
	const script = `exec prlimit --fsize=$1 softib run -- sh -c "$2 && softib why"`
	for limit, want := range map[string]string{"1048576": "^256 CQs", "2048": "^0 CQs"} {
		matches(t, f.Command("sh", "-c", script, "sh", limit, compile(t, "exhaust.c")).Output(),
			want+", then Cannot allocate memory", `ibv_create_cq failed with ENOMEM: .*ulimit -f`)
	}
}

func TestWhyNamesTheLimitOnMappings(t *testing.T) {
	if memmap.Limit() > 1<<20 {
		t.Skip("vm.max_map_count is too high to reach")
	}
	f := harness.Up(t, harness.Config{})
	harness.Contains(t, f.On("node1", compile(t, "exhaust.c"), "mappings").Output(), "Cannot allocate memory")
	harness.Contains(t, f.Softib("why").Output(), "vm.max_map_count")
}
