package cores

import (
	"io/fs"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// limitsLast is how long the limits are kept before they are read again.
const limitsLast = 2 * time.Second

// System returns the readings of this machine.
var System = sync.OnceValue(func() Readings {
	s := &system{root: os.DirFS("/")}
	s.loadavg, _ = unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0) // without it, each read fails
	return s
})

type system struct {
	root    fs.FS
	loadavg int

	mu      sync.Mutex
	limits  Limits
	allowed unix.CPUSet
	readAt  time.Time
}

func (s *system) Limits() Limits {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.readAt).Abs() > limitsLast {
		s.allowed = Allowed()
		s.readAt, s.limits.Allowed = time.Now(), s.allowed.Count()
		s.limits.Online, _ = readCores(s.root, s.allowed.IsSet)
		s.limits.Quota, _ = readQuota(s.root)
	}
	return s.limits
}

func (s *system) Runnable() int {
	var text [64]byte
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(s.loadavg), uintptr(unsafe.Pointer(&text)), uintptr(len(text)), 0, 0, 0)
	if errno != 0 {
		n = 0
	}
	return runnableIn(text[:n])
}

func (s *system) Use() (u Use) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, u.Idle = readCores(s.root, s.allowed.IsSet)
	_, u.Charged = readQuota(s.root)
	return u
}

// Allowed returns the cores that the process may use. It asks about the first thread, since others may be pinned.
func Allowed() (set unix.CPUSet) {
	_ = unix.SchedGetaffinity(os.Getpid(), &set) // if it fails, no core is free
	return set
}
