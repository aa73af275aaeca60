//go:build linux

package supervisor

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A watcher tells us what programs do without a trapped call: closing and exiting.
type watcher struct {
	epoll int
	file  *os.File

	// running is held while callbacks run, so that flush can wait for them.
	running sync.Mutex

	mu        sync.Mutex
	callbacks map[int32]func() // nil once closed
}

func newWatcher() (*watcher, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	err = unix.SetNonblock(epoll, true) // makes Go's own poller wait for it
	w := &watcher{epoll: epoll, file: os.NewFile(uintptr(epoll), "epoll"), callbacks: map[int32]func(){}}
	raw, rawErr := w.file.SyscallConn()
	if err := errors.Join(err, rawErr); err != nil {
		w.file.Close()
		return nil, err
	}
	go raw.Read(func(uintptr) bool { w.flush(); return false }) //nolint:errcheck // it ends when the file is closed
	return w, nil
}

// once calls back when fd is ready for events, has an error or hangs up. The
// descriptor must stay open until then.
func (w *watcher) once(fd int, events uint32, callback func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.callbacks == nil {
		return unix.ESHUTDOWN
	}
	if err := unix.EpollCtl(w.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}); err != nil {
		return err
	}
	w.callbacks[int32(fd)] = callback
	return nil
}

// flush returns when the callbacks for all that has happened so far have run.
func (w *watcher) flush() {
	w.running.Lock()
	defer w.running.Unlock()
	for callback := w.take(); callback != nil; callback = w.take() {
		callback()
	}
}

func (w *watcher) take() func() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.callbacks == nil {
		return nil
	}
	var events [1]unix.EpollEvent
	if n, _ := unix.EpollWait(w.epoll, events[:], 0); n <= 0 {
		return nil
	}
	fd := events[0].Fd
	_ = unix.EpollCtl(w.epoll, unix.EPOLL_CTL_DEL, int(fd), nil) // it was just reported, so it is there
	callback := w.callbacks[fd]
	delete(w.callbacks, fd)
	return callback
}

// close runs the callbacks that still wait, since each owns a descriptor.
func (w *watcher) close() {
	w.mu.Lock()
	waiting := w.callbacks
	w.callbacks = nil
	w.mu.Unlock()
	w.file.Close()
	for _, callback := range waiting {
		callback()
	}
}

// A broadcast wakes all who wait for it. The zero value is ready.
type broadcast struct {
	mu      sync.Mutex
	waiting chan struct{}
}

// next returns a channel that the next fire closes.
func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	return b.waiting
}

func (b *broadcast) fire() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting != nil {
		close(b.waiting)
		b.waiting = nil
	}
}
