//go:build linux

package supervisor

import (
	"encoding/binary"
	"io/fs"
	"maps"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// A real directory with virtual entries, such as /dev, is listed in two parts: while its
// descriptor is at the start we give the virtual entries, and then let the kernel go on.

// listings holds the virtual entries that are yet to be given, for each listing under way.
type listings struct {
	mu      sync.Mutex
	pending map[listing][]string
}

type listing struct{ pid, fd int }

// restart is called before a thread opens a directory. It forgets the listings that were
// closed unfinished, because the new descriptor may get the number of one of them.
func (l *listings) restart(tid int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == 0 {
		return
	}
	pid := processID(tid)
	maps.DeleteFunc(l.pending, func(key listing, _ []string) bool {
		_, err := inodeAt(fdPath(key.pid, key.fd))
		return err != nil && (key.pid == pid || unix.Kill(key.pid, 0) != nil)
	})
}

func sysGetdents(c *Call) reply {
	fd, h := c.intArg(0), c.session.host
	path, _ := c.linkOf(fd)
	names := h.addedNames[path]
	if len(names) == 0 || !atStart(c.Thread, fd) {
		return proceed
	}
	l, key := &c.session.listings, listing{processID(c.Thread), fd}
	l.mu.Lock()
	defer l.mu.Unlock()
	if rest, begun := l.pending[key]; begun {
		names = rest
	}
	if len(names) == 0 {
		delete(l.pending, key)
		return proceed
	}
	var records []byte
	for ; len(names) > 0; names = names[1:] {
		place, _ := h.root.Resolve(filepath.Join(path, names[0]), false)
		longer := appendDirent(records, names[0], virtualStat(place.Path, place.Node).Ino, place.Node.Mode())
		if len(longer) > c.intArg(2) {
			break
		}
		records = longer
	}
	if len(records) == 0 {
		return fail(unix.EINVAL)
	}
	if l.pending == nil {
		l.pending = map[listing][]string{}
	}
	l.pending[key] = names
	return c.answerWithData(c.arg(1), records, len(records))
}

// appendDirent appends a struct linux_dirent64.
func appendDirent(b []byte, name string, ino uint64, mode fs.FileMode) []byte {
	const header, align = 19, 8
	kind := byte(unix.DT_REG)
	switch {
	case mode.IsDir():
		kind = unix.DT_DIR
	case mode&fs.ModeSymlink != 0:
		kind = unix.DT_LNK
	case mode&fs.ModeDevice != 0:
		kind = unix.DT_CHR
	}
	size := (header + len(name) + align) &^ (align - 1)
	b = binary.NativeEndian.AppendUint64(b, ino)
	b = binary.NativeEndian.AppendUint64(b, 0) // the offset of the next entry
	b = binary.NativeEndian.AppendUint16(b, uint16(size))
	b = append(append(b, kind), name...)
	return append(b, make([]byte, size-header-len(name))...)
}
