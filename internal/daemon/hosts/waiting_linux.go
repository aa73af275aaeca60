package hosts

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/hang"
	"github.com/softib/softib/internal/linux/supervisor"
)

const (
	// watchTime is how long a process must get nothing done to count as waiting.
	watchTime = 100 * time.Millisecond
	// stackSamples is how often a running thread is stopped, at most, to find it in a poll of a CQ.
	stackSamples = 8
)

// A driver knows which processes have its devices open, and what they have made. Its methods need the fabric's lock.
type driver interface {
	Openers() []*supervisor.Process
	Describe(*supervisor.Process, *hang.Process)
}

// A user is a process that has a device of a host open.
type user struct {
	*supervisor.Process
	host *Host
}

func (svc *Service) users() (list []user) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	seen := map[user]bool{}
	svc.Fabric.Do(func() {
		for _, h := range svc.hosts {
			for _, d := range h.drivers {
				for _, p := range d.Openers() {
					seen[user{p, h}] = true
				}
			}
		}
	})
	return slices.SortedFunc(maps.Keys(seen), func(a, b user) int { return cmp.Or(cmp.Compare(a.host.Name, b.host.Name), a.Pid()-b.Pid()) })
}

// describe needs the fabric's lock.
func (svc *Service) describe(u user) *hang.Process {
	p := &hang.Process{Host: u.host.Name, Node: u.host.Name, PID: u.Pid()}
	if len(u.host.adapters) > 0 {
		p.Node = u.host.adapters[0].Info.Name
	}
	for _, d := range u.host.drivers {
		d.Describe(u.Process, p)
	}
	return p
}

// Observe watches this part's programs for a moment, and returns the state of those that have a device open.
func (svc *Service) Observe(ctx context.Context) *hang.Snapshot {
	s := svc.observe(ctx, func(user) bool { return true })
	for _, p := range s.Processes {
		for i := range p.Threads {
			if t := &p.Threads[i]; t.Frames == nil && (i == 0 || t.Doing == hang.Reading) {
				t.Frames = t.Stack.Frames()
			}
		}
	}
	return s
}

// observe reads the threads only of the processes that are chosen. The others count as busy.
func (svc *Service) observe(ctx context.Context, chosen func(user) bool) *hang.Snapshot {
	users := svc.users()
	activity, threads := make([]uint64, len(users)), make([][]hang.Thread, len(users))
	for i, u := range users {
		if chosen(u) {
			threads[i] = slices.Collect(u.Threads)
			svc.Fabric.Do(func() { activity[i] = svc.describe(u).Activity() })
		}
	}
	if len(users) > 0 {
		select {
		case <-time.After(watchTime):
		case <-ctx.Done():
		}
	}
	// The threads are read both before and after the queues, so one that slept throughout has changed nothing in between.
	s := svc.snapshot(users)
	var reading sync.WaitGroup
	for i, u := range users {
		if p := s.Processes[i]; len(threads[i]) > 0 && p.Activity() == activity[i] {
			reading.Go(func() { u.readThreads(p, threads[i]) })
		}
	}
	reading.Wait()
	return s
}

// snapshot describes all queues at one instant.
func (svc *Service) snapshot(users []user) *hang.Snapshot {
	s := new(hang.Snapshot)
	svc.Fabric.Do(func() {
		described := map[int]bool{}
		for _, u := range users {
			s.Processes, described[u.Pid()] = append(s.Processes, svc.describe(u)), true
		}
		for _, h := range svc.Fabric.Hosts() {
			for _, index := range h.Adapters {
				a := svc.Fabric.Adapter(index)
				for qp := range a.QPs() {
					if program, ok := qp.Context.(adapter.ProgramQP); !ok || !described[program.Pid()] || qp.Type() == adapter.XRCRecv {
						s.QPs = append(s.QPs, hang.Describe(a, qp))
					}
				}
			}
		}
	})
	return s
}

// readThreads gives p its threads, with their stacks. Symbols are costly, so it looks up only those that a diagnosis needs.
func (u user) readThreads(p *hang.Process, before []hang.Thread) {
	p.Name, p.Threads = u.Name(), slices.Collect(u.Threads)
	for i := range p.Threads {
		t := &p.Threads[i]
		t.Endless = t.Endless && slices.ContainsFunc(before, func(old hang.Thread) bool { return old.ID == t.ID && old.Endless && old.Switches == t.Switches })
		if i > 0 && t.Doing != hang.Running && t.Doing != hang.Reading && t.Doing != hang.Locked {
			continue
		}
		if t.Stack = u.StackOf(t.ID); t.Doing == hang.Running || t.Writing || t.Doing == hang.Locked && isInRDMACore(t.Stack) {
			t.Frames = t.Stack.Frames()
		}
		for n := 1; n < stackSamples && t.Doing == hang.Running && len(p.CQs) > 0 && !hang.IsPolling(t.Frames); n++ {
			time.Sleep(time.Millisecond)
			t.Stack = u.StackOf(t.ID)
			t.Frames = t.Stack.Frames()
		}
	}
}

func isInRDMACore(s *finding.Stack) bool {
	return s != nil && slices.ContainsFunc(s.Calls, func(c finding.Call) bool {
		return c.Module != nil && (strings.HasPrefix(path.Base(c.Module.Path()), "libibverbs") || strings.HasPrefix(path.Base(c.Module.Path()), "librdmacm"))
	})
}
