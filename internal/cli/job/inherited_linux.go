package job

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/daemon/programs"
)

// These are what this process inherited. They are read before anything else runs, because reading
// the umask and the limits changes them for a moment, and because a fabric opens descriptors of its own.
var (
	umask      = readUmask()
	attributes = programs.Attributes{Limits: readLimits(), Nice: readNice(), CPUs: readAffinity()}
	extraFiles = findExtraFiles()
)

func readUmask() int {
	mask := unix.Umask(0)
	unix.Umask(mask)
	return mask
}

func readLimits() (limits []programs.Limit) {
	// Go has raised the soft limit of open files, and does not say from what. It puts
	// the old value back before an exec, and leaves it there if the exec fails.
	var raised unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &raised) == nil {
		_ = syscall.Exec("", nil, nil)
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &raised) }() // the hard limit has not changed
	}
	for {
		var limit unix.Rlimit
		if unix.Getrlimit(len(limits), &limit) != nil { // it is past the last resource
			return limits
		}
		limits = append(limits, programs.Limit{Soft: limit.Cur, Hard: limit.Max})
	}
}

func readNice() int {
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	if err != nil {
		return 0
	}
	return 20 - priority // as the system call gives it
}

func readAffinity() (cpus []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set) // if it fails, the program keeps the fabric's
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// findExtraFiles lists the descriptors that a child would inherit, beyond the standard files.
func findExtraFiles() (fds []int) {
	entries, _ := os.ReadDir("/proc/self/fd") // without /proc, no fabric runs
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if fd <= unix.Stderr || fd >= programs.FirstDeviceDescriptor {
			continue
		}
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}
