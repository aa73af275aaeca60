//go:build linux

package supervisor

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"
)

// dirCacheLife bounds how long a change goes unseen if no trap has reported it.
const dirCacheLife = 10 * time.Millisecond

// A dirCache holds what a receiver has just learnt about real directories. With it, the search
// for links needs no system call for a readlink or an lstat. Those are most of the trapped calls
// of a compiler and of git.
//
// Each call that could make an entry wrong is trapped, and empties the caches of all receivers. It does
// that before it runs, so another thread's lookup at that very moment can still cache the old state.
type dirCache struct {
	// plain tells whether a directory exists and has no link on its way.
	plain map[string]bool
	// working holds each thread's working directory.
	working map[int]string

	since time.Time
	// changes is Supervisor.pathChanges at that time.
	changes uint64
}

// pathChangeTraps lists the calls that can put a link where a directory was, or change a working
// directory. chdir and execve have handlers of their own, which count a change too.
func pathChangeTraps() []trap {
	return []trap{
		{unix.SYS_FCHDIR, always, sysChangePaths},
		{unix.SYS_SYMLINKAT, always, sysChangePaths},
		{unix.SYS_LINKAT, always, sysChangePaths},
		{unix.SYS_RENAMEAT, always, sysChangePaths},
		{unix.SYS_RENAMEAT2, always, sysChangePaths},
	}
}

func sysChangePaths(c *Call) reply {
	c.notePathChange()
	return proceed
}

func (c *Call) notePathChange() { c.session.host.sup.pathChanges.Add(1) }

// expire empties the cache if it is old, or if there has been a change since it was begun.
func (d *dirCache) expire(changes uint64) {
	if changes != d.changes || time.Since(d.since) > dirCacheLife {
		*d = dirCache{plain: map[string]bool{}, working: map[int]string{}, since: time.Now(), changes: changes}
	}
}

// isPlainParentOf reports whether the last name of an absolute path is in a plain directory.
func (d *dirCache) isPlainParentOf(text []byte) bool {
	dir := text[:bytes.LastIndexByte(text, '/')+1]
	plain, known := d.plain[string(dir)]
	if !known {
		plain = openWithoutLinks(&append(bytes.Clone(dir), 0)[0], true) == 0
		d.plain[string(dir)] = plain
	}
	return plain
}

// directoryAt returns where the caller's relative paths start, or "" if /proc does not tell.
// A descriptor is looked up each time, because we do not see it closed.
func (c *Call) directoryAt(dirfd int) string {
	dir, known := c.dirs.working[c.Thread]
	if !known || dirfd != unix.AT_FDCWD {
		if dir, known = c.linkOf(dirfd); known && dirfd == unix.AT_FDCWD {
			c.dirs.working[c.Thread] = dir
		}
	}
	return dir
}
