//go:build linux

package supervisor

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/vfs"
)

func sysOpenat(c *Call) reply { return c.open(c.intArg(0), c.arg(1), c.intArg(2)) }

func sysOpenat2(c *Call) reply {
	var how unix.OpenHow
	if !c.peek(bytesOf(&how), c.arg(2)) {
		return proceed
	}
	flags := int(how.Flags)
	if how.Resolve&unix.RESOLVE_IN_ROOT == 0 {
		return c.open(c.intArg(0), c.arg(1), flags)
	}
	text, _ := c.peekString(c.arg(1))
	path := c.throughBind(c.intArg(0), string(text), true)
	if path == "" {
		return proceed
	}
	place, err := c.resolve(c.intArg(0), path, flags&unix.O_NOFOLLOW == 0)
	return c.openPlace(place, err, flags)
}

func (c *Call) open(dirfd int, addr uint64, flags int) reply {
	if flags&unix.O_DIRECTORY != 0 {
		c.session.listings.restart(c.Thread)
	}
	place, err := c.locate(dirfd, addr, flags&unix.O_NOFOLLOW == 0)
	return c.openPlace(place, err, flags)
}

// openPlace opens what locate has found, or answers for the error that it gave.
func (c *Call) openPlace(place vfs.Place, err error, flags int) reply {
	if flags&unix.O_CREAT != 0 && errors.Is(err, vfs.ErrNoEntry) {
		return fail(unix.EACCES)
	}
	if err != nil {
		return refuse(err)
	}
	writing := flags&unix.O_ACCMODE != unix.O_RDONLY
	switch {
	case place.Real():
		return c.openReal(place.Path, flags)
	case flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL:
		return fail(unix.EEXIST)
	case flags&unix.O_DIRECTORY != 0 && !place.Node.Mode().IsDir():
		return fail(unix.ENOTDIR)
	}
	switch node := place.Node.(type) {
	case vfs.Dir:
		if writing {
			return fail(unix.EISDIR)
		}
		return c.openDir(place.Path, node, flags)
	case Device:
		return c.openDevice(node, place.Path, flags)
	case vfs.Symlink:
		return fail(unix.ELOOP)
	case substitute:
		if writing {
			return proceed
		}
		path, err := node()
		if err != nil {
			return fail(err)
		}
		return c.openReal(path, flags)
	case vfs.Setting:
		if writing {
			return c.openSetting(node, flags)
		}
	}
	if file := attributeAt(place); file != nil && !writing {
		return c.openAttribute(file, flags)
	}
	return fail(unix.EACCES)
}

// openReal opens a real file that the caller reached by a virtual way. It is opened
// with our rights, which may be more than the caller's, so only if anyone may read it.
func (c *Call) openReal(path string, flags int) reply {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return fail(err)
	}
	kind := st.Mode & unix.S_IFMT
	if flags&unix.O_ACCMODE != unix.O_RDONLY || st.Mode&unix.S_IROTH == 0 || kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return fail(unix.EACCES)
	}
	return c.openForCaller(path, flags)
}

func (c *Call) openForCaller(path string, flags int) reply {
	fd, err := unix.Open(path, unix.O_CLOEXEC|flags&(unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_NONBLOCK), 0)
	if err != nil {
		return fail(err)
	}
	return c.answerWithFile(fd, flags)
}

func (c *Call) openDir(path string, dir vfs.Dir, flags int) reply {
	mirror, err := c.session.host.fillMirror(path, dir)
	if err != nil {
		return fail(err)
	}
	c.session.enteredVirtual.Store(true)
	if flags&unix.O_PATH != 0 {
		mirror = c.mountable(mirror)
	}
	return c.openForCaller(mirror, flags)
}
