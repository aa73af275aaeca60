//go:build linux

package supervisor

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Activity returns the processor time that the process has used, and whether it is at work: one of its
// threads runs, or waits for a core, for a disk or for softib. It reads /proc, so call it without the fabric's lock.
func (p *Process) Activity() (working bool, cpu time.Duration) {
	before, alive := p.cpuTime()
	if !alive {
		return false, 0
	}
	working = p.host != nil && p.host.sup.IsServing(p.host.name)
	threads, _ := os.ReadDir(procPath(p.pid, "task"))
	for _, thread := range threads {
		tid, _ := strconv.Atoi(thread.Name())
		stat := readProcFile(p.pid, "task/"+strconv.Itoa(tid)+"/stat")
		state := bytes.TrimSpace(stat[bytes.LastIndexByte(stat, ')')+1:])
		working = working || len(state) > 0 && bytes.ContainsAny(state[:1], "RDt")
	}
	// A thread that made a trapped call between those two looks seems asleep in both. But it has run to make the call.
	after, _ := p.cpuTime()
	return working || after > before, max(before, after)
}

func (p *Process) cpuTime() (used time.Duration, alive bool) {
	const wholeProcess = 2 // CPUCLOCK_SCHED
	var clock unix.Timespec
	err := unix.ClockGettime(^int32(p.pid)<<3|wholeProcess, &clock)
	return time.Duration(clock.Nano()), err == nil
}

// Capable reports whether the process has a capability, such as unix.CAP_IPC_LOCK.
func (p *Process) Capable(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3, Pid: int32(p.pid)}, &sets[0])
	return err == nil && sets[capability/32].Effective>>(capability%32)&1 != 0
}
