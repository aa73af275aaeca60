//go:build linux

package supervisor

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/why"
)

// A program in a container that was started on a host still finds the virtual files at their
// paths, because we resolve a path by its text. So a container needs no bind of /dev/infiniband.
// But people's commands have one, and this file lets it succeed.

// throughBind returns the virtual path that the caller's path means if it passes a real directory
// such as /dev at another place, as /oldroot/dev/infiniband does in bubblewrap. Otherwise it returns "".
// With inRoot, an absolute path too starts at dirfd.
func (c *Call) throughBind(dirfd int, path string, inRoot bool) string {
	start := fdPath(c.Thread, dirfd)
	if strings.HasPrefix(path, "/") && !inRoot {
		start = procPath(c.Thread, "root")
	}
	h, at := c.session.host, 0
	for name := range strings.SplitSeq(path, "/") {
		for dir, added := range h.addedNames {
			if slices.Contains(added, name) && sameFile(dir, start+"/"+path[:at]) {
				return dir + "/" + path[at:]
			}
		}
		at += len(name) + 1
	}
	return ""
}

func sameFile(a, b string) bool {
	first, err := inodeAt(a)
	second, otherErr := inodeAt(b)
	return err == nil && otherErr == nil && first == second
}

// mountable returns the way to a mirror through the caller's own mounts, if the caller is bubblewrap
// at work. The kernel binds only from and onto those. bubblewrap keeps the machine's files under /oldroot.
func (c *Call) mountable(mirror string) string {
	if own := procPath(c.Thread, "root/oldroot") + mirror; sameFile(own, mirror) {
		return own
	}
	return mirror
}

// sysBindMount serves a bind, or a change of a bind's flags, that names a file which the kernel does not have.
// If that is the target, there is nothing to do. If it is the source, the caller binds the target onto
// itself, because container runtimes then look for the target among their mount points.
func sysBindMount(c *Call) reply {
	source, target, flags := c.arg(0), c.arg(1), c.arg(3)
	fromVirtual := flags&unix.MS_REMOUNT == 0 && c.isOnlyVirtual(source)
	if (fromVirtual || flags&unix.MS_REMOUNT != 0) && c.isOnlyVirtual(target) {
		return value(0)
	}
	if !fromVirtual {
		return proceed
	}
	var err error
	t := c.session.host.sup.tracer
	t.do(func() { err = t.replace(c, systemCall{unix.SYS_MOUNT, [6]uint64{target, target, 0, flags}}) })
	if errors.Is(err, unix.EPERM) {
		c.explain(why.Refusal, "cannot bind a virtual file: that takes ptrace, and a debugger traces the program or ptrace is forbidden; "+
			"leave the bind out, since a container sees the host's devices without it")
	}
	return result(0, err)
}

// replace has the caller make another call, whose result the trapped one then has.
func (t *tracer) replace(c *Call, call systemCall) error {
	e, err := t.borrow(c)
	if err != nil {
		return err
	}
	e.injecting = &injection{calls: func(results []int64, _ uint64) (*systemCall, int64) {
		if len(results) == 0 {
			return &call, 0
		}
		return nil, results[0]
	}}
	return e.interrupt()
}

// isOnlyVirtual reports whether the path at addr names a virtual file with no real one under it.
func (c *Call) isOnlyVirtual(addr uint64) bool {
	text, _ := c.peekString(addr)
	if number, ok := strings.CutPrefix(string(text), "/proc/self/fd/"); ok {
		if fd, err := strconv.Atoi(number); err == nil {
			link, _ := c.linkOf(fd)
			o := c.occupant(fd)
			return strings.HasPrefix(link, c.session.host.mirror+"/") || o.device != nil || o.file != nil
		}
	}
	place, err := c.locate(unix.AT_FDCWD, addr, true)
	if err != nil || place.Real() {
		return false
	}
	_, err = os.Lstat(place.Path)
	return err != nil
}
