//go:build linux

package supervisor

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A Go process dies if it cannot make a thread, and we share our limits with the programs, which
// may take every thread that is left. But Go keeps its idle threads for ever. So under a tight
// limit we make all the threads that we may need before a program starts.

const (
	// ampleThreads is room for so many threads that only a runaway program could fill it.
	ampleThreads = 32768
	// leastThreads is the room that starting a program takes.
	leastThreads = 8
	// spareThreads is for the runtime, the tracer, the engine's helper and short blocking calls.
	spareThreads = 16 + maxStuckReceivers
)

var reservingThreads sync.Mutex

// reserveThreads is called before a program starts. dedicated is how many threads will then
// serve one program each. It fails with EAGAIN if there is no room for another.
func reserveThreads(dedicated int) error {
	reservingThreads.Lock()
	defer reservingThreads.Unlock()
	room, limit := threadRoom()
	if room < leastThreads {
		return keeperError{"too many threads and processes are running to start a program; end some, or raise " + limit, unix.EAGAIN}
	}
	if room >= ampleThreads {
		return nil
	}
	own := os.Getpid()
	want := min(dedicated+runtime.GOMAXPROCS(0)+spareThreads, threadsOf(own)+room/2)
	// Each goroutine occupies a thread until all are made, and then leaves it idle.
	locked, made := make(chan struct{}), make(chan struct{})
	defer close(made)
	for i := 0; i < want && threadsOf(own) < want; i++ {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked <- struct{}{}
			<-made
		}()
		<-locked
	}
	return nil
}

// threadRoom returns about how many more threads we may make, and the limit that says so.
func threadRoom() (room int, limit string) {
	room = math.MaxInt
	var nproc unix.Rlimit
	if os.Getuid() != 0 && unix.Getrlimit(unix.RLIMIT_NPROC, &nproc) == nil && nproc.Cur < math.MaxInt32 {
		limit = fmt.Sprintf(`"ulimit -u" from %d`, nproc.Cur)
		// Counting the user's own threads is slow, so it is done only when it could matter.
		if room = int(nproc.Cur) - threadsOfMachine(); room < 4*spareThreads {
			room = int(nproc.Cur) - threadsOfUser()
		}
	}
	for _, group := range limitingGroups() {
		if most := numberIn(group + "/pids.max"); most > 0 {
			if left := most - numberIn(group+"/pids.current"); left < room {
				room, limit = left, fmt.Sprintf("%s/pids.max from %d", group, most)
			}
		}
	}
	return room, limit
}

// limitingGroups lists our control groups, and their parents, that limit the number of threads.
var limitingGroups = sync.OnceValue(func() (groups []string) {
	text, _ := os.ReadFile("/proc/self/cgroup") // a machine may have none
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "pids" {
			continue
		}
		root := filepath.Join("/sys/fs/cgroup", fields[1])
		for group := filepath.Join(root, fields[2]); strings.HasPrefix(group, root); group = filepath.Dir(group) {
			if numberIn(group+"/pids.max") > 0 {
				groups = append(groups, group)
			}
		}
	}
	return groups
})

// numberIn returns 0 if the file does not hold a number.
func numberIn(path string) int {
	text, _ := os.ReadFile(path)
	n, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return n
}

func threadsOf(pid int) int { return int(statusOf(pid).number("Threads", 10)) }

func threadsOfMachine() (total int) {
	text, _ := os.ReadFile("/proc/loadavg")
	_, rest, _ := strings.Cut(string(text), "/") // it has "running/total"
	_, _ = fmt.Sscan(rest, &total)
	return total
}

func threadsOfUser() (total int) {
	owner := strconv.Itoa(os.Getuid()) + "\t"
	for _, status := range allProcesses {
		if strings.HasPrefix(status.field("Uid"), owner) {
			total += int(status.number("Threads", 10))
		}
	}
	return total
}
