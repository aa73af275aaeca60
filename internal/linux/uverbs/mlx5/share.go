//go:build linux

package mlx5

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/memmap"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
)

// The provider can ask the device for the memory of a ring, by an mmap. We give it a new file,
// which we map too. The command that follows names the ring by its address in the program. If
// that memory is the file's, the ring is shared. If we refuse the mmap, it is private.

// maxSharedRing is the size of the largest CQ.
const maxSharedRing = 512 << 20

// sharedRings counts our mappings of rings. They may take a quarter of what Linux allows.
var (
	sharedRings    atomic.Int64
	maxSharedRings = sync.OnceValue(func() int64 { return int64(memmap.Limit() / 4) })
)

// offers holds the memory that each thread has mapped, and has not yet named in a command.
type offers struct {
	mu       sync.Mutex
	byThread map[int][]byte
}

// Map implements uverbs.Rings. Bits 8 to 15 of the page number say what is wanted.
func (c *rings) Map(call *supervisor.Call, offset int64, size int) (int, error) {
	if offset/int64(pageSize)>>8 != abi.MLX5_IB_MMAP_GET_CONTIGUOUS_PAGES {
		return supervisor.OwnMemory, nil
	}
	if size <= 0 || size > maxSharedRing || sharedRings.Load() >= maxSharedRings() {
		return 0, unix.EINVAL
	}
	fd, err := supervisor.NewMemory("mlx5 ring", offset+int64(size))
	if err != nil {
		return 0, unix.EINVAL // the only error after which the provider does not ask again
	}
	memory, err := unix.Mmap(fd, offset, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		unix.Close(fd)
		return 0, unix.EINVAL
	}
	sharedRings.Add(1)
	unshare(c.offers.swap(call.Thread, memory))
	return fd, nil
}

func (o *offers) swap(thread int, memory []byte) (old []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byThread == nil {
		o.byThread = map[int][]byte{}
	}
	if old, o.byThread[thread] = o.byThread[thread], memory; memory == nil {
		delete(o.byThread, thread)
	}
	return old
}

func (o *offers) withdrawAll() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, memory := range o.byThread {
		unshare(memory)
	}
	clear(o.byThread)
}

// unshare ends our mapping of a ring, if there is one.
func unshare(memory []byte) {
	if memory != nil {
		_ = unix.Munmap(memory) // it is a whole mapping
		sharedRings.Add(-1)
	}
}

// adopt returns the buffer of a new ring, which the caller must unshare in the end.
func (c *rings) adopt(cmd *uverbs.Command, addr uint64, size int) (buffer, error) {
	b, offered := buffer{process: cmd.Process, addr: addr}, c.offers.swap(cmd.Thread, nil)
	if size == 0 {
		unshare(offered)
		return b, nil
	}
	if len(offered) >= size && b.isMappingOf(offered) {
		b.shared = offered
		return b, nil
	}
	unshare(offered)
	var probe [1]byte
	if !b.read(probe[:], 0) || !b.read(probe[:], size-1) {
		return b, uverbs.Refuse(unix.EFAULT, "the program has no ring of %d bytes at %#x", size, addr)
	}
	return b, nil
}

// isMappingOf writes a mark to memory, and looks for it in the program.
func (b *buffer) isMappingOf(memory []byte) bool {
	word, mark := wordAt(memory, 0), rand.Uint64()
	defer word.Store(word.Swap(mark))
	var seen uint64
	return b.read(abi.Bytes(&seen), 0) && seen == mark
}
