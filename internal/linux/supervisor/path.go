//go:build linux

package supervisor

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/vfs"
)

// errNative says that a path concerns only the machine's own files.
var errNative = errors.New("an ordinary path")

// locate finds where the path at addr leads. Nearly all paths are ordinary, and for
// an absolute one it finds that out with no allocation.
func (c *Call) locate(dirfd int, addr uint64, follow bool) (vfs.Place, error) {
	text, ok := c.peekString(addr)
	if !ok || len(text) == 0 {
		return vfs.Place{}, errNative
	}
	if c.nr == unix.SYS_OPENAT {
		c.session.host.noteLibrary(text)
	}
	if c.session.host.mentionsMount(text) || text[0] != '/' && c.session.enteredVirtual.Load() {
		if place, err := c.resolve(dirfd, string(text), follow); !errors.Is(err, errNative) {
			return place, err
		}
		if path := c.throughBind(dirfd, string(text), false); path != "" {
			return c.resolve(dirfd, path, follow)
		}
	}
	if path := c.throughLinks(dirfd, text, follow); path != "" {
		return c.resolve(dirfd, path, follow)
	}
	return vfs.Place{}, errNative
}

// resolve walks a path through the host's virtual files.
func (c *Call) resolve(dirfd int, path string, follow bool) (vfs.Place, error) {
	h := c.session.host
	if path[0] != '/' {
		link, _ := c.linkOf(dirfd)
		base, mirrored := strings.CutPrefix(link, h.mirror+"/")
		if !strings.HasPrefix(link, "/") || !mirrored && !h.mentionsMount([]byte(path)) {
			return vfs.Place{}, errNative
		}
		path = base + "/" + path
	}
	// What the program has closed must be gone before it looks at a virtual file.
	h.sup.watcher.flush()
	if d := c.session.justClosed.Swap(nil); d != nil {
		h.sup.closes.check(d)
	}
	place, err := h.root.Resolve(path, follow)
	if err == nil && !place.Crossed {
		return place, errNative
	}
	return place, err
}

// linkOf returns what /proc says the caller's descriptor or working directory is.
func (c *Call) linkOf(fd int) (string, bool) {
	var target [unix.PathMax]byte
	n, err := unix.Readlink(fdPath(c.Thread, fd), target[:])
	if errors.Is(err, unix.EACCES) {
		c.session.host.explainClosed(c.Thread)
	}
	return string(target[:max(n, 0)]), err == nil
}

// refuse answers a call whose path locate has not found.
func refuse(err error) reply {
	switch {
	case errors.Is(err, errNative):
		return proceed
	case errors.Is(err, vfs.ErrNotDir):
		return fail(unix.ENOTDIR)
	case errors.Is(err, vfs.ErrLoop):
		return fail(unix.ELOOP)
	}
	return fail(unix.ENOENT)
}

// realPath returns the path of the real file that serves for a place, or "" if none does.
func (h *Host) realPath(place vfs.Place) (string, error) {
	if place.Real() {
		return place.Path, nil
	}
	switch node := place.Node.(type) {
	case substitute:
		return node()
	case vfs.Dir:
		return h.mirrorDir(place.Path)
	}
	return "", nil
}

func sysFaccessat(c *Call) reply  { return c.access(c.intArg(0), c.arg(1), c.intArg(2), 0) }
func sysFaccessat2(c *Call) reply { return c.access(c.intArg(0), c.arg(1), c.intArg(2), c.intArg(3)) }

func (c *Call) access(dirfd int, addr uint64, mode, flags int) reply {
	place, err := c.locate(dirfd, addr, flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	if err != nil {
		return refuse(err)
	}
	if place.Real() {
		return result(0, unix.Access(place.Path, uint32(mode)))
	}
	allowed := int(place.Node.Mode().Perm() >> 6) // programs own the virtual files
	if place.Node.Mode().IsDir() {
		allowed &^= unix.W_OK
	}
	if mode&^allowed != 0 {
		return fail(unix.EACCES)
	}
	return value(0)
}

func sysReadlinkat(c *Call) reply { return c.readlink(c.intArg(0), c.arg(1), c.arg(2), c.intArg(3)) }

func (c *Call) readlink(dirfd int, addr, buffer uint64, size int) reply {
	place, err := c.locate(dirfd, addr, false)
	if err != nil {
		return refuse(err)
	}
	link, isLink := place.Node.(vfs.Symlink)
	n := copy(c.text[:], link)
	if place.Node == nil {
		if n, err = unix.Readlink(place.Path, c.text[:]); err != nil {
			return fail(err)
		}
	} else if !isLink {
		return fail(unix.EINVAL)
	}
	if size <= 0 {
		return fail(unix.EINVAL)
	}
	n = min(n, size)
	return c.answerWithData(buffer, c.text[:n], n)
}

func sysMkdirat(c *Call) reply { return c.mkdir(c.intArg(0), c.arg(1)) }

// mkdir keeps a program from making a real directory where a virtual one is.
func (c *Call) mkdir(dirfd int, addr uint64) reply {
	switch place, err := c.locate(dirfd, addr, false); {
	case errors.Is(err, vfs.ErrNoEntry):
		return fail(unix.EACCES)
	case err != nil:
		return refuse(err)
	case place.Real():
		return proceed
	}
	return fail(unix.EEXIST)
}

// Virtual files have no extended attributes, for which "ls -l" asks.
func sysGetxattr(c *Call) reply  { return c.ifVirtual(fail(unix.ENODATA)) }
func sysListxattr(c *Call) reply { return c.ifVirtual(value(0)) }

func (c *Call) ifVirtual(r reply) reply {
	if _, err := c.locate(unix.AT_FDCWD, c.arg(0), false); err != nil {
		return refuse(err)
	}
	return r
}
