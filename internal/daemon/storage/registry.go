package storage

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// A registry holds things that users start and stop by name, and stops the rest with the instance.
type registry[T interface{ stop() }] struct {
	// kind is what a name stands for, and lister the command that lists them.
	kind, lister string

	mu     sync.Mutex
	byName map[string]T
	closed bool
}

// add enters a thing under the name that start returns. start is told which names are taken.
func (r *registry[T]) add(start func(taken func(string) bool) (string, T, error)) (thing T, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return thing, net.ErrClosed
	}
	name, thing, err := start(func(name string) bool { _, has := r.byName[name]; return has })
	if err == nil {
		if r.byName == nil {
			r.byName = map[string]T{}
		}
		r.byName[name] = thing
	}
	return thing, err
}

// find returns a thing, and with take forgets it.
func (r *registry[T]) find(name string, take bool) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	thing, has := r.byName[name]
	if !has {
		return thing, fmt.Errorf("there is no %s %q; %q lists them", r.kind, name, r.lister)
	}
	if take {
		delete(r.byName, name)
	}
	return thing, nil
}

func (r *registry[T]) list() (things []T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		things = append(things, r.byName[name])
	}
	return things
}

func (r *registry[T]) close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	for _, thing := range r.list() {
		thing.stop()
	}
}

// serveEach gives each connection a goroutine. stop closes the listener and the connections, and waits.
func serveEach(l net.Listener, serve func(context.Context, net.Conn)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			conn, err := l.Accept()
			if err != nil {
				time.Sleep(10 * time.Millisecond) // for descriptors to come free
				continue
			}
			running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				serve(ctx, conn)
			})
		}
	})
	return func() {
		cancel()
		l.Close()
		running.Wait()
	}
}
