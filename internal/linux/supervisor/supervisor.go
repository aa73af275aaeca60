//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// closeTimeout bounds the wait for descriptors that were passed to a process that is not ours.
const closeTimeout = 2 * time.Second

// Config describes a Supervisor.
type Config struct {
	// Dir is a private directory for scratch files.
	Dir string
	// Names gives the names that resolve on every host. It is called when first needed, and after NamesChanged.
	Names func() []Name
	// Networks allows NewNetwork. For an ordinary user, all programs then run in a user namespace.
	Networks bool
	// WithFabric calls a function with the fabric locked. It is needed if adapters are given programs' memory.
	WithFabric func(func())
	// Strict has more of the calls trapped that concern registered memory.
	Strict bool
}

// Name is a host name and its address.
type Name struct {
	Name string
	Addr netip.Addr
}

// Supervisor runs programs.
type Supervisor struct {
	scratch   string
	window    window
	keeper    *keeperLink
	watcher   *watcher
	tracer    *tracer
	names     func() []Name
	hostsFile atomic.Pointer[func() (string, error)]
	hostCount atomic.Int64

	withFabric func(func())

	pathChanges pathChanges

	// descriptorLimit is our own "ulimit -n".
	descriptorLimit int
	// stuckReceivers counts the receivers that a watchdog has replaced, and that are still in their call.
	stuckReceivers atomic.Int32
	// looking is held while a parked call looks at its caller. Many looks at once would each take a thread.
	looking sync.Mutex

	closes closeWatch
	// lastClose fires after each File.Close, and parkedOpens is woken then.
	lastClose   broadcast
	parkedOpens waitList
	// devices counts the Descriptors whose File is not yet closed.
	devices atomic.Int64
	// pipeRoom is how many more Pipes programs may open.
	pipeRoom atomic.Int64

	mu       sync.Mutex
	closed   bool
	sessions map[*session]struct{}
	opened   map[inode]any // *Descriptor or *Pipe
}

// New returns at once; the keeper process starts in the background.
func New(cfg Config) (*Supervisor, error) {
	scratch, err := makeScratch(cfg.Dir)
	if err != nil {
		return nil, fmt.Errorf("making a directory for the hosts' files: %w", err)
	}
	s := &Supervisor{
		scratch:  scratch,
		window:   newWindow(),
		sessions: map[*session]struct{}{},
		opened:   map[inode]any{},
	}
	s.names, s.withFabric, s.window.Strict = cfg.Names, cfg.WithFabric, cfg.Strict
	s.descriptorLimit = descriptorLimit()
	s.pipeRoom.Store(int64(s.descriptorLimit / pipeShare))
	s.NamesChanged()
	if s.watcher, err = newWatcher(); err != nil {
		return nil, err
	}
	if s.keeper, err = startKeeper(cfg.Networks); err != nil {
		s.watcher.close()
		return nil, err
	}
	s.tracer = startTracer(s.window)
	return s, nil
}

// Lost returns a channel that is closed when the keeper has ended, and all programs with it. Before
// Close, that happens only if someone kills the keeper. No program can start then, and Close says why.
func (s *Supervisor) Lost() <-chan struct{} { return s.keeper.ended }

// Close kills every program and all their descendants, and waits for them.
func (s *Supervisor) Close() error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	s.mu.Unlock()
	if again {
		return nil
	}
	err := s.keeper.close()
	s.tracer.close()
	for _, session := range s.liveSessions() {
		session.stop()
	}
	s.awaitDevices()
	s.closes.close()
	s.watcher.close()
	return errors.Join(err, os.RemoveAll(s.scratch))
}

func (s *Supervisor) liveSessions() []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	live := make([]*session, 0, len(s.sessions))
	for session := range s.sessions {
		live = append(live, session)
	}
	return live
}

func (s *Supervisor) awaitDevices() {
	timeout := time.After(closeTimeout)
	for {
		closed := s.lastClose.next()
		if s.watcher.flush(); s.devices.Load() == 0 {
			return
		}
		select {
		case <-closed:
		case <-timeout:
			return
		}
	}
}

// register records what a program's descriptor of the given inode stands for.
func (s *Supervisor) register(id inode, object any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened[id] = object
}

func (s *Supervisor) unregister(id inode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.opened, id)
}

func (s *Supervisor) registered(id inode) any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.opened[id]
}
