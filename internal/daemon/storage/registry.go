package storage

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/softib/softib/internal/api"
)

// A registry holds things that users start and stop by name, and stops the rest with the instance.
type registry[T interface{ stop() }] struct {
	// kind is what a name stands for, and lister the command that lists them.
	kind, lister string

	mu     sync.Mutex
	byName map[string]T
	closed bool
}

// add calls start with the table locked, and keeps what it returns under the name that it returns.
// start can ask which names are taken.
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

// find returns the thing with a name. If take is set, it also removes that from the table.
func (r *registry[T]) find(name string, take bool) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	thing, has := r.byName[name]
	if !has {
		return thing, api.NotHere(fmt.Errorf("there is no %s %q; %q lists them", r.kind, name, r.lister))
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
