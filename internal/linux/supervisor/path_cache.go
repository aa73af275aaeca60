//go:build linux

package supervisor

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"
)

// dirCacheLife bounds how long a change goes unseen if a program outside the fabric has made it.
const dirCacheLife = 10 * time.Millisecond

// A dirCache holds what a receiver has just learnt about real directories. With it, the search
// for links needs no system call for a readlink or an lstat. Those are most of the trapped calls
// of a compiler and of git.
//
// Each call that could make an entry wrong is trapped. It empties the caches of all receivers,
// and they are not used again until it has run.
type dirCache struct {
	// plain tells whether a directory exists and has no link on its way.
	plain map[string]bool
	// working holds each thread's working directory.
	working map[int]string

	since time.Time
	// changes is how many path changes there had been by then.
	changes uint64
}

// cachedDirs returns the receiver's cache, or nil while a change is under way.
// It first empties the cache if that is old, or if there has been a change since it was begun.
func (c *Call) cachedDirs() *dirCache {
	changes, settled := c.session.host.sup.pathChanges.settled(c.Thread)
	if !settled {
		return nil
	}
	d := &c.dirs
	if changes != d.changes || time.Since(d.since) > dirCacheLife {
		*d = dirCache{plain: map[string]bool{}, working: map[int]string{}, since: time.Now(), changes: changes}
	}
	return d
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
func (c *Call) directoryAt(dirfd int, cache *dirCache) string {
	if cache == nil || dirfd != unix.AT_FDCWD {
		dir, _ := c.linkOf(dirfd)
		return dir
	}
	dir, known := cache.working[c.Thread]
	if !known {
		if dir, known = c.linkOf(dirfd); known {
			cache.working[c.Thread] = dir
		}
	}
	return dir
}
