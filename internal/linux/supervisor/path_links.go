//go:build linux

package supervisor

import (
	"bytes"
	"path"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A real symbolic link may lead to a virtual file, as one to /sys/class/infiniband does.
// The kernel would not find that file, so we follow such links ourselves.

// maxLinks is how many links one path may pass, as in Linux.
const maxLinks = 40

// throughLinks returns the virtual path to which real links lead the caller's path, or "" if they do not.
func (c *Call) throughLinks(dirfd int, text []byte, follow bool) string {
	if text[0] == '/' {
		// peekString has left the terminating zero in place.
		if !follow && c.plainDirs.holdsParentOf(text) || !passesLink(&text[0], follow) {
			return ""
		}
		return c.session.host.followLinks(string(text), follow)
	}
	if !follow && !bytes.ContainsRune(text, '/') {
		return ""
	}
	name := string(text)
	base, _ := c.linkOf(dirfd)
	if whole := []byte(base + "/" + name + "\x00"); !path.IsAbs(base) || !passesLink(&whole[0], follow) {
		return ""
	}
	return c.session.host.followLinks(base+"/"+name, follow)
}

// plainDirs remembers, for a moment, the directories that exist and have no link on their way.
// realpath(3) calls readlink for each part of each path, which is most of a compiler's trapped
// calls. Without this, looking for links would make a compile a tenth slower.
type plainDirs struct {
	paths map[string]bool
	since time.Time
}

// holdsParentOf reports whether the last name of an absolute path is in such a directory.
func (p *plainDirs) holdsParentOf(text []byte) bool {
	const memory = 10 * time.Millisecond
	if time.Since(p.since) > memory {
		p.paths, p.since = map[string]bool{}, time.Now()
	}
	dir := text[:bytes.LastIndexByte(text, '/')+1]
	plain, known := p.paths[string(dir)]
	if !known {
		plain = openWithoutLinks(&append(bytes.Clone(dir), 0)[0], true) == 0
		p.paths[string(dir)] = plain
	}
	return plain
}

// passesLink reports whether there is a symbolic link on the way of a path. It does not allocate.
func passesLink(path *byte, follow bool) bool { return openWithoutLinks(path, follow) == unix.ELOOP }

func openWithoutLinks(path *byte, follow bool) unix.Errno {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, _, errno := unix.Syscall6(unix.SYS_OPENAT2, 0, uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(&how)), unsafe.Sizeof(how), 0, 0)
	if errno == 0 {
		_, _, _ = unix.RawSyscall(unix.SYS_CLOSE, fd, 0, 0)
	}
	return errno
}

// followLinks walks an absolute path through the real files. If that reaches a virtual
// file, it returns the path from there on. Otherwise it returns "".
func (h *Host) followLinks(rest string, follow bool) string {
	var target [unix.PathMax]byte
	for dir, links, more := "/", 0, true; more && links <= maxLinks; {
		var name string
		name, rest, more = strings.Cut(rest, "/")
		if more {
			rest = "/" + rest
		}
		here := path.Join(dir, name)
		if h.mounts[name] {
			if place, _ := h.root.Resolve(here, false); place.Crossed {
				return here + rest
			}
		}
		if !more && !follow {
			break
		}
		switch n, err := unix.Readlink(here, target[:]); {
		case err == unix.EINVAL: // it is not a link
			dir, rest = here, strings.TrimPrefix(rest, "/")
		case err != nil || strings.HasPrefix(here, "/proc/"): // links in /proc would give our files, not the caller's
			return ""
		default:
			if target[0] == '/' {
				dir = "/"
			}
			rest, more, links = string(target[:n])+rest, true, links+1
		}
	}
	return ""
}
