//go:build linux

package rxe

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/memmap"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
)

const (
	// firstChunk is how much of the file is mapped at first. Each later chunk doubles
	// that: pages cost nothing until touched, and Linux allows only so many mappings.
	firstChunk = 32 << 20
	// maxArena bounds the queues of one context.
	maxArena = supervisor.MemorySize / 4
)

// maxChunks and maxMapped bound the chunks of all contexts together, so that programs cannot
// take the mappings or the addresses that our own heap needs.
var (
	maxChunks = sync.OnceValue(func() int64 { return int64(memmap.Limit() / 2) })
	maxMapped = sync.OnceValue(func() int64 {
		limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
		_ = unix.Getrlimit(unix.RLIMIT_AS, &limit) // the guess stands
		return int64(min(limit.Cur/4, 16<<40))
	})
	allChunks, allMapped atomic.Int64
)

// An arena hands out pieces of the memory file that stands for an open device.
type arena struct {
	fd int
	// size is how much of the file is mapped, and fileSize how much there is.
	size, fileSize int64
	chunks         [][]byte
	rest           extent // the unused end of the last chunk
	free           map[int][]extent
}

func newArena(fd int) arena {
	var file unix.Stat_t
	_ = unix.Fstat(fd, &file) // it is open
	return arena{fd: fd, fileSize: file.Size &^ int64(os.Getpagesize()-1), free: map[int][]extent{}}
}

// An extent is a piece of the file, and our mapping of it.
type extent struct {
	offset int64
	mem    []byte
}

// alloc returns at least size bytes, in whole pages.
func (a *arena) alloc(size int) (extent, error) {
	page := os.Getpagesize()
	size = (size + page - 1) / page * page
	if list := a.free[size]; len(list) > 0 {
		a.free[size] = list[:len(list)-1]
		return list[len(list)-1], nil
	}
	if len(a.rest.mem) < size {
		if err := a.grow(int64(size)); err != nil {
			return extent{}, err
		}
	}
	e := extent{a.rest.offset, a.rest.mem[:size:size]}
	a.rest = extent{a.rest.offset + int64(size), a.rest.mem[size:]}
	return e, nil
}

func (a *arena) grow(need int64) error {
	size := min(max(need, firstChunk, a.size), min(maxArena, a.fileSize)-a.size)
	switch {
	case size < need && a.fileSize < maxArena:
		return uverbs.Refuse(unix.ENOMEM, "a context's queues are in one file, which the fabric's limit on file size (ulimit -f) keeps to %d KiB: "+
			"raise that limit before starting the fabric", a.fileSize>>10)
	case size < need:
		return uverbs.Refuse(unix.ENOMEM, "the context's queues would take more than %d GiB", maxArena>>30)
	case allChunks.Load() >= maxChunks():
		return uverbs.Refuse(unix.ENOMEM, "the queues of all programs take %d of the fabric's mappings, which is half of vm.max_map_count", maxChunks())
	case allMapped.Load()+size > maxMapped():
		return uverbs.Refuse(unix.ENOMEM, "the queues of all programs would take more than %d MiB of the fabric's addresses: "+
			"the limit is a quarter of its ulimit -v, or 16 TiB", maxMapped()>>20)
	}
	mem, err := unix.Mmap(a.fd, a.size, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("the fabric cannot map the context's queues (see vm.max_map_count and ulimit -v): %w", err)
	}
	allChunks.Add(1)
	allMapped.Add(size)
	a.chunks = append(a.chunks, mem)
	a.rest = extent{a.size, mem}
	a.size += size
	return nil
}

// release gives the pages of e back to the system, and keeps its place for reuse.
func (a *arena) release(e extent) {
	_ = unix.Madvise(e.mem, unix.MADV_REMOVE) // only an economy: a new ring sets its own head
	a.free[len(e.mem)] = append(a.free[len(e.mem)], e)
}

func (a *arena) close() {
	for _, mem := range a.chunks {
		_ = unix.Munmap(mem)
	}
	allChunks.Add(-int64(len(a.chunks)))
	allMapped.Add(-a.size)
	a.chunks, a.size = nil, 0
}
