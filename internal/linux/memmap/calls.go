//go:build linux

package memmap

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
)

// A Call is a system call that has not run yet. Its methods are named after the calls, and
// return the ranges that the call will take their present memory from.
//
// seccomp does not show a call's result. So the methods make the kernel's checks of the
// arguments, and return nothing for a call that is going to fail them.
type Call struct {
	Thread int
	Args   [6]uint64
}

// maxAddress is above every address of a program.
const maxAddress = 1 << 56

var pageSize = uint64(os.Getpagesize())

func roundUp(n uint64) uint64 { return (n + pageSize - 1) &^ (pageSize - 1) }

// pages returns the whole pages from addr on, or nothing if the kernel would refuse the range.
func pages(addr, length uint64) []dma.Range {
	if addr%pageSize != 0 || length == 0 || addr > maxAddress || length > maxAddress-addr {
		return nil
	}
	return []dma.Range{{Addr: addr, Len: roundUp(length)}}
}

// Munmap is munmap(addr, length).
func (c Call) Munmap() []dma.Range { return pages(c.Args[0], c.Args[1]) }

// Mmap is mmap(addr, length, protection, flags, fd, offset).
func (c Call) Mmap() []dma.Range {
	flags, fd, offset := c.Args[3], int(int32(c.Args[4])), c.Args[5]
	if flags&(unix.MAP_FIXED|unix.MAP_FIXED_NOREPLACE) != unix.MAP_FIXED || flags&unix.MAP_TYPE == 0 || offset%pageSize != 0 {
		return nil
	}
	if flags&unix.MAP_ANONYMOUS == 0 {
		if _, err := os.Lstat("/proc/" + strconv.Itoa(c.Thread) + "/fd/" + strconv.Itoa(fd)); os.IsNotExist(err) {
			return nil
		}
	}
	return pages(c.Args[0], c.Args[1])
}

// Mremap is mremap(addr, oldLength, newLength, flags, newAddr).
func (c Call) Mremap() []dma.Range {
	const mayMove, fixed, dontUnmap = unix.MREMAP_MAYMOVE, unix.MREMAP_FIXED, unix.MREMAP_DONTUNMAP
	addr, oldLength, newLength, flags, newAddr := c.Args[0], roundUp(c.Args[1]), roundUp(c.Args[2]), c.Args[3], c.Args[4]
	if pages(addr, newLength) == nil || flags&dontUnmap != 0 && oldLength != newLength {
		return nil
	}
	switch flags {
	case mayMove | fixed, mayMove | fixed | dontUnmap:
		target := pages(newAddr, newLength)
		if target == nil || newAddr < addr+oldLength && addr < newAddr+newLength {
			return nil
		}
		return append(target, pages(addr, oldLength)...)
	case mayMove | dontUnmap:
		return pages(addr, oldLength)
	case 0, mayMove:
		if newLength <= oldLength {
			return pages(addr+newLength, oldLength-newLength)
		}
		if flags == mayMove && c.mustMove(addr+oldLength, addr+newLength) {
			return pages(addr, oldLength)
		}
	}
	return nil
}

// MovedByMremap returns the range whose pages an mremap keeps, if it may put them at another address.
func (c Call) MovedByMremap() dma.Range {
	oldLength, newLength, flags := roundUp(c.Args[1]), roundUp(c.Args[2]), c.Args[3]
	if flags&unix.MREMAP_MAYMOVE == 0 || flags == unix.MREMAP_MAYMOVE && newLength <= oldLength {
		return dma.Range{}
	}
	return dma.Range{Addr: c.Args[0], Len: min(oldLength, newLength)}
}

// Mprotect is mprotect(addr, length, protection). It returns the range whose protection changes.
func (c Call) Mprotect() []dma.Range { return pages(c.Args[0], c.Args[1]) }

// Madvise is madvise(addr, length, advice), for an advice that discards pages. MADV_DONTNEED does
// that only to private memory, since shared memory gets the same pages back. MADV_REMOVE takes only shared memory.
func (c Call) Madvise() (gone []dma.Range) {
	removes := int32(c.Args[2]) == unix.MADV_REMOVE
	for _, r := range pages(c.Args[0], c.Args[1]) {
		for m, err := range From(c.Thread, r.Addr) {
			if err != nil || m.Start >= r.End() {
				break
			}
			if m.shared == removes {
				gone = append(gone, r.Overlap(m.addresses()))
			}
		}
	}
	return gone
}

// mustMove reports whether something keeps a mapping from growing from oldEnd to newEnd where it is.
func (c Call) mustMove(oldEnd, newEnd uint64) bool {
	for m, err := range From(c.Thread, oldEnd) {
		return err != nil || m.Start < newEnd
	}
	return false
}

// Brk is brk(end). It unmaps what the heap has above that.
func (c Call) Brk() (gone []dma.Range) {
	at := roundUp(c.Args[0])
	for m, err := range From(c.Thread, at) {
		// The first mapping must hold the new end: below the heap, the kernel refuses.
		if err != nil || m.name != "[heap]" || gone == nil && m.Start > at {
			break
		}
		start := max(at, m.Start)
		gone = append(gone, dma.Range{Addr: start, Len: m.End - start})
	}
	return gone
}

// Shmdt is shmdt(addr). It unmaps each piece of the segment that was attached at addr.
func (c Call) Shmdt() (gone []dma.Range) {
	addr := c.Args[0]
	for m, err := range From(c.Thread, addr) {
		if err == nil && strings.HasPrefix(m.name, "/SYSV") && m.Start-m.offset == addr {
			gone = append(gone, m.addresses())
		}
	}
	return gone
}

// The flags of shmat.
const (
	shmRound = 0o20000
	// ShmRemap is SHM_REMAP, without which shmat replaces nothing.
	ShmRemap = 0o40000
)

// Shmat is shmat(id, addr, flags).
func (c Call) Shmat() []dma.Range {
	id, addr, flags := int(int32(c.Args[0])), c.Args[1], c.Args[2]
	if flags&shmRound != 0 {
		addr -= addr % pageSize
	}
	var segment unix.SysvShmDesc
	if _, err := unix.SysvShmCtl(id, unix.IPC_STAT, &segment); err != nil || flags&ShmRemap == 0 || addr == 0 {
		return nil
	}
	return pages(addr, segment.Segsz)
}

// RemapFilePages is remap_file_pages(addr, length, ...), which rounds both down.
func (c Call) RemapFilePages() []dma.Range {
	return pages(c.Args[0]&^(pageSize-1), c.Args[1]&^(pageSize-1))
}
