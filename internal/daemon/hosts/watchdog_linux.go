package hosts

import (
	"context"
	"time"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/hang"
)

const (
	// The watchdog looks at intervals that grow from the first to the last while all processes stay asleep.
	firstWatchInterval, lastWatchInterval = 150 * time.Millisecond, 2 * time.Second
	// watchCostEach lengthens the interval where there are many processes.
	watchCostEach = 5 * time.Millisecond
	// A process that stays asleep is examined less and less often, down to this.
	lastExamineInterval = 5 * time.Second
)

// A watchdog records the waits that can never end, so that they are known after a timeout has killed
// the program. It runs while any program does. Each look reads /proc for every thread, up to the first that is awake.
type watchdog struct {
	*Service
	sleeps map[user]*sleep
}

// A sleep lasts as long as no thread of a process wakes.
type sleep struct {
	// switches is the sum of the threads' context switches.
	switches uint64
	began    time.Time
	// endless is set if nothing but the fabric or another program can end it.
	endless bool
	// due is when it is next to be examined.
	due      time.Time
	reported bool
}

// startWatchdog is called with svc.mu held, when a program has started.
func (svc *Service) startWatchdog() {
	if !svc.watching {
		svc.watching = true
		go (&watchdog{Service: svc}).run()
	}
}

func (w *watchdog) run() {
	for interval := firstWatchInterval; ; {
		select {
		case <-w.Done:
			return
		case <-time.After(interval):
		}
		w.mu.Lock()
		more := len(w.programs) > 0
		w.watching = more
		w.mu.Unlock()
		if !more {
			return
		}
		users := w.users()
		if w.look(users) {
			interval = min(2*interval, lastWatchInterval)
		} else {
			interval = firstWatchInterval
		}
		interval = max(interval, time.Duration(len(users))*watchCostEach)
	}
}

// look examines the sleeps that are due. It reports whether all processes have slept since the last look.
func (w *watchdog) look(users []user) (quiet bool) {
	sleeps, now, due := map[user]*sleep{}, time.Now(), false
	quiet = len(users) > 0
	for _, u := range users {
		switches, asleep, endless := u.isAsleep()
		s := w.sleeps[u]
		if !asleep || s == nil || s.switches != switches {
			s, quiet = &sleep{switches: switches, began: now}, false
		} else if endless && !s.reported && now.After(s.due) {
			due, s.due = true, now.Add(min(now.Sub(s.began), lastExamineInterval))
		}
		if s.endless = endless; asleep {
			sleeps[u] = s
		}
	}
	if w.sleeps = sleeps; due {
		w.examine()
	}
	return quiet
}

// isAsleep reports whether all threads wait. That is endless if none has a timeout, and no timer can wake one.
func (u user) isAsleep() (switches uint64, asleep, endless bool) {
	endless = true
	for t := range u.Threads {
		if t.Doing == hang.Running {
			return 0, false, false
		}
		switches, asleep, endless = switches+t.Switches, true, endless && t.Endless
	}
	return switches, asleep, asleep && endless && !u.MayHaveTimer()
}

func (w *watchdog) examine() {
	unreported := map[int]*sleep{}
	s := w.observe(context.Background(), func(u user) bool {
		s := w.sleeps[u]
		if s == nil || !s.endless {
			return false
		}
		if !s.reported {
			unreported[u.Pid()] = s
		}
		return true
	})
	// Other parts are not asked, so a peer that is missing here is known to be gone only if there are none.
	reach := func(*hang.QP) hang.Reach { return hang.Reach{Seen: !w.InParts} }
	for _, wait := range hang.Diagnose(s, reach) {
		if p := wait.Process; wait.Certain && unreported[p.PID] != nil {
			unreported[p.PID].reported = true
			f := finding.Finding{Kind: wait.Kind, Place: why.Place{Node: p.Node, Host: p.Host}, Cause: wait.Summary(), At: wait.Thread.Stack}
			w.Fabric.Do(func() { w.Fabric.Report(f) })
		}
	}
}
