//go:build linux

package supervisor

import (
	"encoding/binary"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// After a sign of a close, the lock is tried again at intervals that grow from the first to the last.
const (
	firstRecheck = 100 * time.Microsecond
	lastRecheck  = 500 * time.Millisecond
)

// A closeWatch finds the last close of each device, with no thread for any.
//
// Programs hold a shared lock on a device's real file until its last close and unmap, so
// trying an exclusive lock tells whether that has happened. inotify tells when to try.
type closeWatch struct {
	// checking is held while a lock is tried and its File closed. So devices close one at a time,
	// however many a dying program leaves.
	checking sync.Mutex

	mu sync.Mutex
	// inotify is made for the first device. events is the same descriptor.
	inotify int
	events  *os.File
	watched map[int]*Descriptor
}

// add watches d until its last close. If the user has no inotify instance or watch left, d is polled.
func (w *closeWatch) add(d *Descriptor) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var err error
	if w.events == nil {
		if w.inotify, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
			w.events, w.watched = os.NewFile(uintptr(w.inotify), "inotify"), map[int]*Descriptor{}
			go w.read()
		}
	}
	if err == nil {
		d.watch, err = unix.InotifyAddWatch(w.inotify, ownPath(d.backing), unix.IN_CLOSE)
	}
	if err != nil {
		w.recheck(d, firstRecheck, true)
		return
	}
	w.watched[d.watch] = d
}

func (w *closeWatch) isWatched(d *Descriptor) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.watched[d.watch] == d
}

// reportWrites says whether a write to d's real file is an event too.
func (w *closeWatch) reportWrites(d *Descriptor, report bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	events := uint32(unix.IN_CLOSE)
	if report {
		events |= unix.IN_MODIFY
	}
	if w.watched[d.watch] == d {
		_, _ = unix.InotifyAddWatch(w.inotify, ownPath(d.backing), events) // it changes a watch that exists
	}
}

func (w *closeWatch) remove(d *Descriptor) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched[d.watch] == d {
		delete(w.watched, d.watch)
		_, _ = unix.InotifyRmWatch(w.inotify, uint32(d.watch)) // the watch exists
	}
}

func (w *closeWatch) read() {
	events := make([]byte, 256*unix.SizeofInotifyEvent) // events of a file carry no name
	for {
		n, err := w.events.Read(events)
		if err != nil {
			return
		}
		for event := range slices.Chunk(events[:n], unix.SizeofInotifyEvent) {
			for _, d := range w.concerned(int(int32(binary.NativeEndian.Uint32(event)))) {
				mask := binary.NativeEndian.Uint32(event[4:])
				if mask&(unix.IN_MODIFY|unix.IN_Q_OVERFLOW) != 0 {
					d.noteWrite()
				}
				// The kernel sends the event of a close just before it drops the lock.
				if mask != unix.IN_MODIFY && !w.check(d) {
					w.recheck(d, firstRecheck, false)
				}
			}
		}
	}
}

// concerned returns the devices that an event is about: all of them, if it says that events were lost.
func (w *closeWatch) concerned(watch int) []*Descriptor {
	w.mu.Lock()
	defer w.mu.Unlock()
	if d := w.watched[watch]; d != nil {
		return []*Descriptor{d}
	}
	if watch < 0 {
		return slices.Collect(maps.Values(w.watched))
	}
	return nil
}

func (w *closeWatch) recheck(d *Descriptor, delay time.Duration, forever bool) {
	time.AfterFunc(delay, func() {
		if !w.check(d) && (forever || delay < lastRecheck) {
			w.recheck(d, min(2*delay, lastRecheck), forever)
		}
	})
}

// check reports whether d's last close has happened. If so, the programs no longer count as its user.
func (w *closeWatch) check(d *Descriptor) bool {
	w.checking.Lock()
	defer w.checking.Unlock()
	if d.closedByPrograms.Load() {
		return true
	}
	if unix.Flock(d.backing, unix.LOCK_EX|unix.LOCK_NB) != nil {
		return false
	}
	w.remove(d)
	d.sup.unregister(d.id)
	d.closedByPrograms.Store(true)
	d.release()
	return true
}

// NoticeExits returns when the exits so far have been seen, and the devices that no program has any more are closed.
// The fabric must not be locked.
func (s *Supervisor) NoticeExits() {
	s.watcher.flush()
	for _, d := range s.closes.concerned(-1) {
		s.closes.check(d)
	}
}

func (w *closeWatch) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events != nil {
		w.inotify = -1
		go w.events.Close() // the kernel takes some milliseconds over that
	}
}
