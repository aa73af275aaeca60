//go:build linux

package memmap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
)

// A Mapping is one line of /proc/PID/maps.
type Mapping struct {
	Start, End         uint64
	Readable, Writable bool
	shared             bool
	device             device
	inode              uint64
	// offset is that of Start in the mapped file or segment.
	offset uint64
	name   string
}

func (m Mapping) addresses() dma.Range { return dma.Range{Addr: m.Start, Len: m.End - m.Start} }

// File returns the name of what is mapped, and the offset of Start in it.
func (m Mapping) File() (name string, offset uint64) { return m.name, m.offset }

// Covers reports whether m maps a given offset of the file that has these numbers in its stat.
func (m Mapping) Covers(dev, inode, offset uint64) bool {
	return m.inode == inode && m.device == device{unix.Major(dev), unix.Minor(dev)} && offset-m.offset < m.End-m.Start
}

// From returns, in order, the mappings of a thread's process that end above addr. An error ends the list.
func From(thread int, addr uint64) iter.Seq2[Mapping, error] {
	return func(yield func(Mapping, error) bool) {
		maps, err := openMaps(thread)
		if err != nil {
			yield(Mapping{}, err)
			return
		}
		defer maps.Close()
		next := querier(maps)
		for at := addr; ; {
			m, err := next(at)
			if errors.Is(err, unix.ENOTTY) { // before Linux 6.11
				next = scanner(maps)
				continue
			}
			if errors.Is(err, io.EOF) || !yield(m, err) || err != nil {
				return
			}
			at = m.End
		}
	}
}

// openMaps does not use os.Open, which would spend four more system calls on Go's poller.
func openMaps(thread int) (*os.File, error) {
	fd, err := unix.Open("/proc/"+strconv.Itoa(thread)+"/maps", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("read the program's mappings: %w", err)
	}
	return os.NewFile(uintptr(fd), "maps"), nil
}

// A finder returns the first mapping that ends above addr, or io.EOF. Each addr must be above the one before.
type finder func(addr uint64) (Mapping, error)

// querier uses PROCMAP_QUERY, whose cost does not grow with the number of mappings.
func querier(maps *os.File) finder {
	const (
		request            = 0xC0686611
		readable, writable = 1, 2
		shared             = 8
		coveringOrNext     = 0x10
	)
	return func(addr uint64) (Mapping, error) {
		var name [unix.PathMax]byte
		var query struct { // struct procmap_query
			size, flags, addr, start, end, protection, pageSize, offset, inode uint64
			major, minor, nameSize, buildIDSize                                uint32
			name, buildID                                                      *byte
		}
		query.size, query.flags, query.addr = uint64(unsafe.Sizeof(query)), coveringOrNext, addr
		query.name, query.nameSize = &name[0], uint32(len(name))
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, maps.Fd(), request, uintptr(unsafe.Pointer(&query))); errno {
		case 0:
			return Mapping{
				Start: query.start, End: query.end, Readable: query.protection&readable != 0, Writable: query.protection&writable != 0,
				shared: query.protection&shared != 0, device: device{query.major, query.minor}, inode: query.inode,
				offset: query.offset, name: unix.ByteSliceToString(name[:]),
			}, nil
		case unix.ENOENT:
			return Mapping{}, io.EOF
		default:
			return Mapping{}, errno
		}
	}
}

// scanner reads the text of the file.
func scanner(maps io.Reader) finder {
	lines := bufio.NewScanner(maps)
	return func(addr uint64) (m Mapping, err error) {
		for lines.Scan() {
			var rights string
			line := strings.NewReader(lines.Text())
			if _, err := fmt.Fscanf(line, "%x-%x %s %x %x:%x %d", &m.Start, &m.End, &rights, &m.offset, &m.device.major, &m.device.minor, &m.inode); err != nil {
				return m, err
			}
			if m.End > addr {
				m.Readable, m.Writable, m.shared = strings.Contains(rights, "r"), strings.Contains(rights, "w"), strings.Contains(rights, "s")
				m.name = strings.TrimSpace(lines.Text()[len(lines.Text())-line.Len():])
				return m, nil
			}
		}
		return m, io.EOF
	}
}

// Count returns the number of mappings that a thread's process has, or 0 if that cannot be read.
func Count(thread int) int {
	maps, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/maps")
	return bytes.Count(maps, []byte{'\n'})
}

// Limit returns vm.max_map_count, the most mappings that a process can have.
func Limit() int {
	const kernelDefault = 65530
	text, _ := os.ReadFile("/proc/sys/vm/max_map_count")
	if limit, err := strconv.Atoi(string(bytes.TrimSpace(text))); err == nil {
		return limit
	}
	return kernelDefault
}
