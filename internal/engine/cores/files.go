package cores

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of /proc/stat.
const tick = 10 * time.Millisecond

// fields returns the words of a file, or none if it cannot be read.
func fields(root fs.FS, name string) []string {
	text, _ := fs.ReadFile(root, name)
	return strings.Fields(string(text))
}

// numberAt returns word i as a number, or 0 if it is not one.
func numberAt(words []string, i int) int64 {
	if i >= len(words) {
		return 0
	}
	n, _ := strconv.ParseInt(words[i], 10, 64)
	return n
}

// runnableIn reads the text of /proc/loadavg, in which "3/212" says that 3 threads are runnable. It does not allocate.
func runnableIn(loadavg []byte) int {
	n := 0
	for _, c := range loadavg {
		switch {
		case c == '/':
			return n
		case '0' <= c && c <= '9' && n < math.MaxInt32/10:
			n = 10*n + int(c-'0')
		default:
			n = 0
		}
	}
	return math.MaxInt
}

// readCores returns the number of cores, and the idle time of those that are allowed.
func readCores(root fs.FS, allowed func(core int) bool) (online int, idle time.Duration) {
	const idleColumn, waitingForDiskColumn = 4, 5
	text, _ := fs.ReadFile(root, "proc/stat")
	for line := range strings.Lines(string(text)) {
		rest, isCore := strings.CutPrefix(line, "cpu")
		digits, _, _ := strings.Cut(rest, " ")
		core, err := strconv.Atoi(digits)
		if !isCore || err != nil {
			continue
		}
		if online++; allowed(core) {
			words := strings.Fields(line)
			idle += time.Duration(numberAt(words, idleColumn)+numberAt(words, waitingForDiskColumn)) * tick
		}
	}
	return online, idle
}

// readQuota returns the tightest quota of our cgroup and those above it, and the time charged to that one.
// A container may see only the top of the path, so folders that are missing are passed over.
func readQuota(root fs.FS) (quota float64, charged time.Duration) {
	quota = math.Inf(1)
	text, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.SplitSeq(string(text), "\n") {
		_, line, _ = strings.Cut(line, ":")
		controllers, group, _ := strings.Cut(line, ":")
		read := quotaOfVersion2
		if slices.Contains(strings.Split(controllers, ","), "cpu") {
			read = quotaOfVersion1
		} else if controllers != "" {
			continue
		}
		for group, top := path.Clean("/"+group), false; !top; group, top = path.Dir(group), group == "/" {
			if q, c := read(root, group); q > 0 && q < quota {
				quota, charged = q, c
			}
		}
	}
	return quota, charged
}

func quotaOfVersion1(root fs.FS, group string) (quota float64, charged time.Duration) {
	number := func(controller, name string) int64 {
		return numberAt(fields(root, path.Join("sys/fs/cgroup", controller, group, name)), 0)
	}
	limit := number("cpu", "cpu.cfs_quota_us")
	if limit <= 0 {
		return 0, 0
	}
	return float64(limit) / float64(number("cpu", "cpu.cfs_period_us")), time.Duration(number("cpuacct", "cpuacct.usage"))
}

func quotaOfVersion2(root fs.FS, group string) (quota float64, charged time.Duration) {
	dir := path.Join("sys/fs/cgroup", group)
	limit := fields(root, dir+"/cpu.max")
	if numberAt(limit, 0) <= 0 {
		return 0, 0
	}
	stat := fields(root, dir+"/cpu.stat")
	return float64(numberAt(limit, 0)) / float64(numberAt(limit, 1)), time.Duration(numberAt(stat, slices.Index(stat, "usage_usec")+1)) * time.Microsecond
}
