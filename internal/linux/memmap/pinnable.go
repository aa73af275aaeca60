//go:build linux

package memmap

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/softib/softib/internal/engine/dma"
)

// Unmapped says why a thread could not read, or write, all of a range. It returns "" if it could.
func Unmapped(thread int, r dma.Range, write bool) (string, error) {
	return examine(thread, r, write, func(Mapping, dma.Range) string { return "" })
}

// Unpinnable says why Linux would not pin a range of a thread's memory for a region, or returns "".
func Unpinnable(thread int, memory dma.Space, r dma.Range, write bool) (string, error) {
	return examine(thread, r, write, func(m Mapping, part dma.Range) string {
		switch last := part.End() - 1; {
		case write && m.shared && isOnDisk(thread, m.device):
			return fmt.Sprintf("the memory at %#x is a shared mapping of %s, and Linux does not let an adapter write to the pages of a file on a disk", part.Addr, m.name)
		case m.device != (device{}) && memory.Read([][]byte{{0}}, []dma.Range{{Addr: last, Len: 1}}) == 0:
			return fmt.Sprintf("the memory at %#x has no page: it is past the end of %s", last, m.name)
		}
		return ""
	})
}

// examine is Unmapped that also puts each mapping, and its part of r, to a check.
func examine(thread int, r dma.Range, write bool, check func(Mapping, dma.Range) string) (string, error) {
	if r.Len == 0 {
		return "", nil
	}
	at := r.Addr
	for m, err := range From(thread, at) {
		if err != nil {
			return "", err
		}
		if m.Start > at || !m.Readable {
			break
		}
		if write && !m.Writable {
			return fmt.Sprintf("the memory at %#x is read-only, and the access flags allow writing", at), nil
		}
		if problem := check(m, r.Overlap(m.addresses())); problem != "" {
			return problem, nil
		}
		if at = m.End; at >= r.End() {
			return "", nil
		}
	}
	return fmt.Sprintf("the program has no memory at %#x", at), nil
}

// A device is the number of a file system. That of anonymous memory is zero.
type device struct{ major, minor uint32 }

// inMemory lists the file systems that never write their pages back.
var inMemory = []string{"tmpfs", "ramfs", "hugetlbfs", "devtmpfs", "rootfs"}

// notOnDisk holds the devices that were found to be so, because reading the mounts at each registration would be slow.
var notOnDisk sync.Map

// isOnDisk reports whether a file system writes its pages back to a disk or a server.
func isOnDisk(thread int, d device) bool {
	if d.major != 0 {
		return true
	}
	if _, known := notOnDisk.Load(d); known {
		return false
	}
	mounts, err := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/mountinfo")
	// The kernel's own file systems, for memfd and shared anonymous memory, are mounted nowhere.
	kind := fileSystem(string(mounts), d)
	onDisk := kind != "" && !slices.Contains(inMemory, kind)
	if !onDisk && err == nil {
		notOnDisk.Store(d, nil)
	}
	return onDisk
}

// fileSystem returns the type of a device in the text of mountinfo, or "".
func fileSystem(mounts string, d device) string {
	number := fmt.Sprintf("%d:%d", d.major, d.minor)
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		if fields := strings.Fields(before); len(fields) > 2 && fields[2] == number {
			kind, _, _ := strings.Cut(after, " ")
			return kind
		}
	}
	return ""
}
