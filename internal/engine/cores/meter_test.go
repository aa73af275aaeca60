package cores

import (
	"math"
	"testing"
	"testing/fstest"
	"time"
)

type injected struct {
	limits   Limits
	runnable int
	use      Use
}

func (r *injected) Limits() Limits { return r.limits }
func (r *injected) Runnable() int  { return r.runnable }
func (r *injected) Use() Use       { return r.use }

var none = math.Inf(1)

func TestWhetherACoreIsFree(t *testing.T) {
	for name, c := range map[string]struct {
		limits   Limits
		runnable int
		// These are in cores.
		idle, charged, own float64
		want               bool
	}{
		"one spinner on two cores":              {Limits{2, 2, none}, 2, 0, 0, 1, true},
		"two spinners on two cores":             {Limits{2, 2, none}, 3, 0, 0, 1, false},
		"a cpuset of two, with one spinner":     {Limits{64, 2, none}, 40, 0, 0, 1, true},
		"the same while the poller naps":        {Limits{64, 2, none}, 40, 0.8, 0, 0.2, true},
		"a full cpuset on an idle machine":      {Limits{64, 2, none}, 3, 0, 0, 0.66, false},
		"a quota of two, with one spinner":      {Limits{64, 64, 2}, 30, 30, 2, 1, true},
		"a quota of two, with two spinners":     {Limits{64, 64, 2}, 3, 62, 2, 0.66, false},
		"a quota of 1.5, with one spinner":      {Limits{64, 64, 1.5}, 2, 62, 1.5, 0.75, false},
		"a quota of half a core":                {Limits{64, 64, 0.5}, 1, 63, 0.5, 0.5, false},
		"a wide quota on a machine that's full": {Limits{64, 64, 8}, 90, 0, 1.2, 0.2, false},
	} {
		r := &injected{limits: c.limits, runnable: c.runnable}
		m, now := NewMeter(r), time.Now()
		m.Free(now, 0)
		of := func(cores float64) time.Duration { return time.Duration(cores * float64(period)) }
		r.use = Use{of(c.idle), of(c.charged)}
		if got := m.Free(now.Add(period), of(c.own)); got != c.want {
			t.Errorf("%s: free is %v", name, got)
		}
	}
}

func TestAPauseSaysNothingAboutACpuset(t *testing.T) {
	r := &injected{limits: Limits{64, 2, none}, runnable: 3}
	m, now := NewMeter(r), time.Now()
	m.Free(now, 0)
	if r.use.Idle = 2 * time.Minute; m.Free(now.Add(time.Minute), 0) {
		t.Error("a core is free because it was a minute ago")
	}
}

func TestAnotherThreadNeedsAnotherCore(t *testing.T) {
	for runnable, want := range map[int]bool{1: true, 2: false} {
		if got := NewMeter(&injected{limits: Limits{2, 2, none}, runnable: runnable}).FreeForAnother(time.Now()); got != want {
			t.Errorf("with %d runnable, free is %v", runnable, got)
		}
	}
}

func tree(files map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return root
}

func TestQuotas(t *testing.T) {
	const top = "sys/fs/cgroup/"
	for name, c := range map[string]struct {
		files   map[string]string
		quota   float64
		charged time.Duration
	}{
		"no cgroups": {nil, none, 0},
		"version 2, where a parent is tighter": {map[string]string{
			"proc/self/cgroup": "0::/job/step/my task\n", top + "job/step/my task/cpu.max": "max 100000\n", top + "job/step/cpu.max": "400000 100000\n",
			top + "job/cpu.max": "75000 50000\n", top + "job/cpu.stat": "usage_usec 7000\nuser_usec 1\n",
		}, 1.5, 7 * time.Millisecond},
		"version 1, in a container that sees only its own": {map[string]string{
			"proc/self/cgroup": "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n", top + "cpu/cpu.cfs_quota_us": "200000\n",
			top + "cpu/cpu.cfs_period_us": "100000\n", top + "cpuacct/cpuacct.usage": "55\n",
		}, 2, 55},
		"version 1, unlimited": {map[string]string{"proc/self/cgroup": "1:cpu:/\n", top + "cpu/cpu.cfs_quota_us": "-1\n"}, none, 0},
	} {
		if quota, charged := readQuota(tree(c.files)); quota != c.quota || charged != c.charged {
			t.Errorf("%s: the quota is %v, with %v charged", name, quota, charged)
		}
	}
}

const stat = "cpu  9 9 9 900 9\ncpu0 1 0 1 100 1 0\ncpu1 1 0 1 200 2 0\ncpu3 1 0 1 400 4 0\nintr 5 0\n"

func TestOnlyAllowedCoresCountAsIdle(t *testing.T) {
	online, idle := readCores(tree(map[string]string{"proc/stat": stat}), func(core int) bool { return core > 0 })
	if online != 3 || idle != 606*tick {
		t.Errorf("%d cores were idle for %v", online, idle)
	}
}

func TestRunnable(t *testing.T) {
	for text, want := range map[string]int{"10.93 14.08 11.54 11/212 22168\n": 11, "": math.MaxInt} {
		if got := runnableIn([]byte(text)); got != want {
			t.Errorf("%q gives %d", text, got)
		}
	}
}

func FuzzFiles(f *testing.F) {
	f.Add("0::/\n1:cpu:/a", "5 0")
	f.Add(stat, "1 2")
	f.Fuzz(func(t *testing.T, list, numbers string) {
		root := tree(map[string]string{"proc/self/cgroup": list, "proc/stat": list, "sys/fs/cgroup/cpu.max": numbers, "sys/fs/cgroup/cpu/cpu.cfs_quota_us": numbers})
		readCores(root, func(int) bool { return true })
		if quota, _ := readQuota(root); !(quota > 0) || runnableIn([]byte(numbers)) < 0 {
			t.Errorf("the quota is %v", quota)
		}
	})
}
