//go:build linux

package supervisor

import (
	"golang.org/x/sys/unix"
)

// Attributes are what a process inherits from its parent, beside its files and environment.
type Attributes struct {
	// Limits is indexed by resource.
	Limits []unix.Rlimit
	Nice   int
	// CPUs is the affinity. If it is empty, the program keeps ours.
	CPUs []int
}

// giveAttributes gives a new program its attributes, while its first execve waits for our answer.
// The keeper cannot set them, because Go runs no code of ours between fork and exec.
func (c *Call) giveAttributes() {
	s := c.session
	a := s.starting.Load()
	if a == nil || statusOf(c.Thread).number("PPid", 10) != uint64(s.host.sup.keeper.cmd.Process.Pid) ||
		s.given.Swap(int32(c.Thread)) == int32(c.Thread) {
		return
	}
	// Where the kernel refuses more than the fabric itself has, the program gets what the fabric has.
	for resource, limit := range a.Limits {
		if resource == unix.RLIMIT_NOFILE {
			limit.Max = max(limit.Max, uint64(s.host.sup.window.Low.End)) // or it could open no device
		}
		var ours unix.Rlimit
		if unix.Prlimit(c.Thread, resource, &limit, nil) != nil && unix.Prlimit(c.Thread, resource, nil, &ours) == nil {
			_ = unix.Prlimit(c.Thread, resource, &unix.Rlimit{Cur: min(limit.Cur, ours.Max), Max: ours.Max}, nil)
		}
	}
	_ = unix.Setpriority(unix.PRIO_PROCESS, c.Thread, a.Nice)
	var cpus unix.CPUSet
	for _, cpu := range a.CPUs {
		cpus.Set(max(cpu, 0))
	}
	_ = unix.SchedSetaffinity(c.Thread, &cpus) // an empty set is refused
}
