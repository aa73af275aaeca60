//go:build linux

package supervisor

import (
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/vfs"
)

// attributeTag starts the name of an attribute's memfd. The rest is its path, so that
// a descriptor which another process inherits says what it is.
const attributeTag = "softib:"

// An attribute is a virtual file, open for reading. The program holds a memfd with its
// content. In the window, that is rewritten before each read from the start.
type attribute struct {
	path   string
	mode   fs.FileMode
	show   vfs.File
	unread atomic.Bool
}

// attributeAt returns nil if the place is not a file that can be read.
func attributeAt(place vfs.Place) *attribute {
	show, _ := place.Node.(vfs.File)
	if setting, ok := place.Node.(vfs.Setting); ok {
		show = setting.Show
	}
	if show == nil {
		return nil
	}
	return &attribute{path: place.Path, mode: place.Node.Mode(), show: show}
}

// attributeNamed returns the attribute that /proc shows as link, or nil.
func (h *Host) attributeNamed(link string) *attribute {
	path, ok := strings.CutPrefix(link, "/memfd:"+attributeTag)
	if !ok {
		return nil
	}
	place, _ := h.root.Resolve(strings.TrimSuffix(path, " (deleted)"), false)
	return attributeAt(place)
}

func (a *attribute) writeTo(fd int) error {
	text := a.show()
	_, err := unix.Pwrite(fd, []byte(text), 0)
	return errors.Join(err, unix.Ftruncate(fd, int64(len(text))))
}

func (c *Call) openAttribute(a *attribute, flags int) reply {
	const maxName = 249
	name := attributeTag + a.path
	fd, err := unix.MemfdCreate(name[:min(len(name), maxName)], unix.MFD_CLOEXEC)
	if err != nil {
		return fail(err)
	}
	if err := a.writeTo(fd); err != nil {
		unix.Close(fd)
		return fail(err)
	}
	a.unread.Store(true)
	n, err := c.place(fd, &occupant{file: a}, flags&unix.O_CLOEXEC != 0)
	if err != nil {
		return c.answerWithFile(fd, flags) // outside the window it can be read, but is never refreshed
	}
	unix.Close(fd)
	return value(n)
}

// refresh rewrites the caller's file. If that fails, the caller reads the older content.
func (c *Call) refresh(a *attribute, theirs int) {
	path := fdPath(c.Thread, theirs)
	// Another thread may have put a file of its own there, so look at what was opened.
	handle, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(handle)
	n, _ := unix.Readlink(ownPath(handle), c.text[:])
	if !strings.HasPrefix(string(c.text[:max(n, 0)]), "/memfd:"+attributeTag) {
		return
	}
	if fd, err := reopen(handle, unix.O_WRONLY); err == nil {
		c.session.host.sup.watcher.flush()
		_ = a.writeTo(fd)
		unix.Close(fd)
	}
}

// openSetting gives the caller a pipe, which works at whatever number a shell moves it to.
func (c *Call) openSetting(setting vfs.Setting, flags int) reply {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_DIRECT); err != nil { // O_DIRECT keeps writes from being merged
		return fail(err)
	}
	if err := errors.Join(c.lacks(c.session.host.sup.checkRoom(ends[0])), unix.SetNonblock(ends[0], true)); err != nil {
		closeAll(ends[:]...)
		return fail(err)
	}
	c.session.host.sup.awaitSetting(ends[0], setting)
	return c.answerWithFile(ends[1], flags)
}

func (s *Supervisor) awaitSetting(reader int, setting vfs.Setting) {
	err := s.watcher.once(reader, unix.EPOLLIN, func() {
		var text [4096]byte
		n, _ := unix.Read(reader, text[:])
		if n <= 0 {
			unix.Close(reader)
			return
		}
		setting.Store(strings.TrimSpace(string(text[:n])))
		s.awaitSetting(reader, setting)
	})
	if err != nil {
		unix.Close(reader)
	}
}
