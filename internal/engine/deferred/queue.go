package deferred

import (
	"slices"
	"sync"
)

// maxInARow is how many tasks a caller runs before it leaves the rest to a goroutine.
const maxInARow = 64

// A Task is work that is done at least once after each Schedule, and never twice at one time.
type Task struct {
	// Run must not wait for long.
	Run func()

	due, running bool
}

// A Queue holds the tasks that are due. The zero Queue is ready.
type Queue struct {
	mu  sync.Mutex
	due []*Task
	// holders counts the threads between Hold and Release. Each will run what is due.
	holders int
}

// Schedule has t run soon. It runs nothing itself, so any lock may be held.
func (q *Queue) Schedule(t *Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if t.due {
		return
	}
	if t.due = true; t.running {
		return
	}
	if q.due = append(q.due, t); q.holders == 0 {
		q.holders++
		go q.Release()
	}
}

// Hold promises a call of Release, with no long wait before it.
func (q *Queue) Hold() {
	q.mu.Lock()
	q.holders++
	q.mu.Unlock()
}

// Held reports whether a thread is between Hold and Release.
func (q *Queue) Held() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.holders > 0
}

// Release runs what is due. The caller must have no lock that a task takes.
func (q *Queue) Release() {
	q.mu.Lock()
	for done := 0; len(q.due) > 0; done++ {
		if done == maxInARow {
			q.mu.Unlock()
			go q.Release()
			return
		}
		t := q.due[0]
		q.due, t.due, t.running = slices.Delete(q.due, 0, 1), false, true
		q.mu.Unlock()
		t.Run()
		q.mu.Lock()
		if t.running = false; t.due {
			q.due = append(q.due, t)
		}
	}
	q.holders--
	q.mu.Unlock()
}

// A Mutex is a lock whose holder also holds a Queue.
type Mutex struct {
	Queue *Queue
	// Inner is the lock alone. Tasks take it, since their thread holds the queue already.
	Inner sync.Mutex
}

// Lock implements sync.Locker.
func (m *Mutex) Lock() {
	m.Inner.Lock()
	m.Queue.Hold()
}

// Unlock implements sync.Locker.
func (m *Mutex) Unlock() {
	m.Inner.Unlock()
	m.Queue.Release()
}
