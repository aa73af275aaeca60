//go:build linux

package supervisor

import (
	"errors"
	"math"
	"sync"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/linux/memmap"
)

// An adapter reaches a program's memory by address. If the program unmapped registered memory
// and got new memory at that address, requests would reach the new memory. So we see each
// call that can remove a mapping, and tell the adapter before the call runs.

// unmapTraps lists those calls. A filter has no state, so it also traps them in
// processes that have registered nothing; there they are answered at once.
func unmapTraps() []trap {
	return []trap{
		{unix.SYS_MUNMAP, always, sysUnmap("munmap", memmap.Call.Munmap)},
		{unix.SYS_MMAP, either(hasAny(3, unix.MAP_FIXED), inWindow(4)), sysMmap},
		{unix.SYS_BRK, both(ifBrk, notNull(0)), sysUnmap("shrinking its heap with brk", memmap.Call.Brk)},
		{unix.SYS_MREMAP, always, sysUnmap("mremap", memmap.Call.Mremap)},
		{unix.SYS_SHMDT, always, sysUnmap("shmdt", memmap.Call.Shmdt)},
		{unix.SYS_SHMAT, hasAny(2, memmap.ShmRemap), sysUnmap("shmat with SHM_REMAP", memmap.Call.Shmat)},
		{unix.SYS_REMAP_FILE_PAGES, always, sysUnmap("remap_file_pages", memmap.Call.RemapFilePages)},
	}
}

func ifBrk(w window, otherwise uint8) []bpf.Instruction { return holdsIf(w.Brk, otherwise) }

// sysUnmap makes the handler of a call that unmaps the given ranges.
func sysUnmap(cause string, ranges func(memmap.Call) []Range) func(*Call) reply {
	return func(c *Call) reply {
		if !c.session.threads.hasWatches(c.Thread) || !c.identify() {
			return proceed
		}
		var hit []memmap.Watch
		for _, r := range ranges(memmap.Call{Thread: c.Thread, Args: c.args}) {
			hit = append(hit, c.Process.watches.Within(r)...)
		}
		c.awaitCopies(hit, func(w memmap.Watch) { w.Unmapping(w.Range, cause) })
		return proceed
	}
}

// awaitCopies calls each for every watch, with the fabric locked. Then it waits for the copies
// that the watchers had already queued.
func (c *Call) awaitCopies(watches []memmap.Watch, each func(memmap.Watch)) {
	if len(watches) == 0 {
		return
	}
	var copies sync.WaitGroup
	copies.Add(len(watches))
	c.session.host.sup.withFabric(func() {
		for _, w := range watches {
			each(w)
			w.AfterCopies(copies.Done)
		}
	})
	copies.Wait()
}

// awaitCopiesBeforeExec waits for the copies that may have found p's program still running.
func (c *Call) awaitCopiesBeforeExec(p *Process) {
	c.awaitCopies(p.watches.Within(Range{Len: math.MaxUint64}), func(memmap.Watch) {})
}

// hasWatches reports whether a thread's process has watched memory. It does not read /proc.
func (t *threadTable) hasWatches(tid int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.known(tid); p != nil {
		return !p.watches.Empty()
	}
	for id, entry := range t.threads {
		if p := entry.process; id == p.pid && !p.watches.Empty() && !errors.Is(unix.Tgkill(p.pid, tid, 0), unix.ESRCH) {
			return true
		}
	}
	return false
}

// Watch implements dma.Process.
func (s *space) Watch(r Range, w dma.Watcher) (stop func()) { return s.watches.Add(r, w) }

// Ended implements dma.Process.
func (s *space) Ended() bool { return !(*Process)(s).runs(0) }
