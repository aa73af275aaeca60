//go:build linux

package supervisor

import (
	"errors"
	"math"
	"sync"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/linux/memmap"
)

// We reach a program's memory by address, and an adapter by its pinned pages. The two differ once
// the program unmaps registered memory. So we see each call that can take pages from an address,
// and memmap saves the registered ones before the call runs.

// How much registered memory is saved for one process in all its life. A registration cache gives up
// memory all the time and never uses it again, so without a limit the copies would slow its program.
const (
	maxSaved       = 64 << 20
	maxSavedStrict = 1 << 30
)

// unmapTraps lists those calls. A filter has no state, so it also traps them in
// processes that have registered nothing; there they are answered at once.
//
// Allocators and runtimes call madvise and mprotect very often, so only a strict fabric traps those.
func unmapTraps() []trap {
	return []trap{
		{unix.SYS_MUNMAP, always, sysUnmap("munmap", memmap.Call.Munmap)},
		{unix.SYS_MMAP, either(hasAny(3, unix.MAP_FIXED), inWindow(4)), sysMmap},
		{unix.SYS_BRK, both(ifBrk, notNull(0)), sysUnmap("shrinking its heap with brk", memmap.Call.Brk)},
		{unix.SYS_MREMAP, always, sysMremap},
		{unix.SYS_SHMDT, always, sysUnmap("shmdt", memmap.Call.Shmdt)},
		{unix.SYS_SHMAT, hasAny(2, memmap.ShmRemap), sysUnmap("shmat with SHM_REMAP", memmap.Call.Shmat)},
		{unix.SYS_REMAP_FILE_PAGES, always, sysUnmap("remap_file_pages", memmap.Call.RemapFilePages)},
		{unix.SYS_MADVISE, both(ifStrict, oneOf(2, unix.MADV_DONTNEED, unix.MADV_DONTNEED_LOCKED, unix.MADV_REMOVE)), sysMadvise},
		{unix.SYS_MPROTECT, ifStrict, sysMprotect},
		{unix.SYS_PKEY_MPROTECT, ifStrict, sysMprotect},
	}
}

func ifBrk(w window, otherwise uint8) []bpf.Instruction { return holdsIf(w.Brk, otherwise) }

func ifStrict(w window, otherwise uint8) []bpf.Instruction { return holdsIf(w.Strict, otherwise) }

// sysUnmap makes the handler of a call that takes the pages from the given ranges.
func sysUnmap(name string, ranges func(memmap.Call) []Range) func(*Call) reply {
	return func(c *Call) reply {
		c.savePinned(name, c.registeredIn(ranges))
		return proceed
	}
}

func sysMadvise(c *Call) reply {
	name := "madvise with MADV_DONTNEED"
	if c.intArg(2) == unix.MADV_REMOVE {
		name = "madvise with MADV_REMOVE"
	}
	return sysUnmap(name, memmap.Call.Madvise)(c)
}

// sysMremap lets a region follow its pages to their new address. Only the result of the call tells
// where that is. If we cannot trace the caller, the region keeps the copy that was saved.
func sysMremap(c *Call) reply {
	hits := c.registeredIn(memmap.Call.Mremap)
	change, moved := c.savePinned("mremap", hits), c.memoryCall().MovedByMremap()
	if change != nil && moved.Len > 0 {
		c.afterReturn(func(result int64) {
			if result < 0 {
				hits.Move(change, Range{Len: math.MaxUint64}, 0) // all is where it was
			} else {
				hits.Move(change, moved, uint64(result))
			}
		})
	}
	return proceed
}

func sysMprotect(c *Call) reply {
	if hits := c.registeredIn(memmap.Call.Mprotect); hits.Pinned() {
		c.awaitCopies(hits, dma.Watcher.Changing)
		hits.Protect(&dma.Change{Call: "mprotect", Protects: true, Origin: c.origin()}, c.arg(2))
	}
	return proceed
}

func (c *Call) memoryCall() memmap.Call { return memmap.Call{Thread: c.Thread, Args: c.args} }

// registeredIn returns the caller's registered memory in the ranges that the call concerns.
func (c *Call) registeredIn(ranges func(memmap.Call) []Range) memmap.Hits {
	if !c.session.threads.hasPins(c.Thread) || !c.identify() {
		return memmap.Hits{}
	}
	return c.Process.pins.At(ranges(c.memoryCall())...)
}

// savePinned prepares for a call that takes pages away. It returns nil if none of them are pinned.
func (c *Call) savePinned(name string, hits memmap.Hits) *dma.Change {
	c.awaitCopies(hits, dma.Watcher.Changing)
	if !hits.Pinned() {
		return nil
	}
	change, limit := &dma.Change{Call: name, Origin: c.origin()}, uint64(maxSaved)
	if c.session.host.sup.window.Strict {
		limit = maxSavedStrict
	}
	hits.Remove(change, limit)
	return change
}

// origin returns the caller's stack, in a strict fabric.
func (c *Call) origin() *finding.Stack {
	if !c.session.host.sup.window.Strict {
		return nil
	}
	return c.Stack()
}

// afterReturn has the tracer's thread call f with the result of the call, before the caller sees it.
// If the caller cannot be traced, f is never called.
func (c *Call) afterReturn(f func(result int64)) {
	t := c.session.host.sup.tracer
	t.do(func() {
		e, err := t.borrow(c)
		if err != nil {
			return
		}
		j := new(injection)
		j.calls = func([]int64, uint64) (*systemCall, int64) {
			result := int64(*resultOf(&j.saved))
			f(result)
			return nil, result
		}
		e.injecting = j
		_ = e.interrupt() // it fails only if the thread has been killed
	})
}

// awaitCopies calls each for every watcher, with the fabric locked. Then it waits for the copies
// that the watchers had already queued.
func (c *Call) awaitCopies(hits memmap.Hits, each func(dma.Watcher)) {
	if hits.Empty() {
		return
	}
	var copies sync.WaitGroup
	c.session.host.sup.withFabric(func() {
		for w := range hits.Watchers() {
			each(w)
			copies.Add(1)
			w.AfterCopies(copies.Done)
		}
	})
	copies.Wait()
}

// awaitCopiesBeforeExec waits for the copies that may have found p's program still running.
func (c *Call) awaitCopiesBeforeExec(p *Process) {
	c.awaitCopies(p.pins.At(Range{Len: math.MaxUint64}), func(dma.Watcher) {})
}

// hasPins reports whether a thread's process has registered memory. It does not read /proc.
func (t *threadTable) hasPins(tid int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.known(tid); p != nil {
		return !p.pins.Empty()
	}
	for id, entry := range t.threads {
		if p := entry.process; id == p.pid && !p.pins.Empty() && !errors.Is(unix.Tgkill(p.pid, tid, 0), unix.ESRCH) {
			return true
		}
	}
	return false
}
