//go:build linux

package supervisor

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A real symbolic link may lead to a virtual file, as one to /sys/class/infiniband does.
// The kernel would not find that file, so we follow such links ourselves.

// maxLinks is how many links one path may pass, as in Linux.
const maxLinks = 40

// throughLinks returns the virtual path to which real links lead the caller's path, or "" if they do not.
func (c *Call) throughLinks(dirfd int, text []byte, follow bool) string {
	if !follow && !bytes.ContainsRune(text, '/') {
		return ""
	}
	cache := c.cachedDirs()
	if text[0] != '/' {
		base := c.directoryAt(dirfd, cache)
		if !path.IsAbs(base) {
			return ""
		}
		whole := slices.Concat([]byte(base), []byte{'/'}, text, []byte{0})
		text = whole[:len(whole)-1]
	}
	// In both cases a terminating zero follows the text.
	if !follow && cache != nil && cache.isPlainParentOf(text) || !passesLink(&text[0], follow) {
		return ""
	}
	return c.session.host.followLinks(string(text), follow)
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
