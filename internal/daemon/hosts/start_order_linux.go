package hosts

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A shell starts "softib exec a -- server &" and "softib exec b -- client a" at the same
// moment, and few RDMA clients connect twice. So the server is given a head start.
const (
	// arrivalGap is how much later than its client a server's request may come.
	arrivalGap = 150 * time.Millisecond
	// headStart is the age at which a program is taken to be ready, whatever it is doing.
	headStart = time.Second
	lookEvery = 5 * time.Millisecond
)

// A launch is a program that is running.
type launch struct {
	ProgramInfo
	at time.Time
}

// awaitServers waits until the programs just started on the other hosts that args name are all asleep.
func (svc *Service) awaitServers(own string, args []string) {
	var named []string
	for _, arg := range args[1:] {
		named = append(named, svc.names().meanings[arg]...)
	}
	if named = slices.DeleteFunc(named, func(host string) bool { return host == own }); len(named) == 0 {
		return
	}
	const enoughLooks = 3
	began, quiet, last := time.Now(), 0, activity{}
	for ; time.Since(began) < headStart && !svc.Stopping(); time.Sleep(lookEvery) {
		running := svc.runningOn(named)
		if len(running) == 0 && time.Since(began) < arrivalGap {
			continue
		}
		young := slices.DeleteFunc(running, func(l launch) bool { return time.Since(l.at) > headStart })
		var now activity
		for _, l := range young {
			now.add(strconv.Itoa(l.PID))
			now.working = now.working || svc.Supervisor.IsServing(svc.hostname(l.Host))
		}
		if quiet++; now.working || now != last {
			quiet, last = 0, now
		}
		if len(young) == 0 || quiet == enoughLooks {
			return
		}
	}
}

func (svc *Service) runningOn(hosts []string) (list []launch) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	for _, pid := range slices.Sorted(maps.Keys(svc.programs)) {
		if l := svc.programs[pid]; slices.Contains(hosts, l.Host) {
			list = append(list, l)
		}
	}
	return list
}

// An activity is one look at some processes.
type activity struct {
	// working says that a thread runs, or waits for the disk.
	working bool
	// spent changes whenever one has run, such as between two calls that the supervisor serves.
	spent string
}

// add looks at a process and its descendants. What has gone has no files, and adds nothing.
func (a *activity) add(pid string) {
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*")
	for _, dir := range threads {
		read := func(name string) string {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			return string(text)
		}
		stat := read("stat")
		state := stat[strings.LastIndexByte(stat, ')')+1:]
		a.working = a.working || strings.HasPrefix(state, " R") || strings.HasPrefix(state, " D")
		a.spent += read("schedstat")
		for child := range strings.FieldsSeq(read("children")) {
			a.add(child)
		}
	}
}
