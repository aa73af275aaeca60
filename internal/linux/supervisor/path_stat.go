//go:build linux

package supervisor

import (
	"hash/fnv"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/vfs"
)

const (
	// attributeSize is the size that sysfs gives for any file.
	attributeSize = 4096
	// virtualDev is the number of the file system that virtual files claim to be on.
	virtualDev = 0xfff000ff
)

// A statFormat lays a file's status out as one family of calls returns it.
type statFormat func(*unix.Stat_t) []byte

func asStat(st *unix.Stat_t) []byte { return bytesOf(st) }

func asStatx(st *unix.Stat_t) []byte {
	stamp := func(t unix.Timespec) unix.StatxTimestamp {
		return unix.StatxTimestamp{Sec: t.Sec, Nsec: uint32(t.Nsec)}
	}
	return bytesOf(&unix.Statx_t{
		Mask: unix.STATX_BASIC_STATS, Blksize: uint32(st.Blksize), Nlink: uint32(st.Nlink),
		Uid: st.Uid, Gid: st.Gid, Mode: uint16(st.Mode), Ino: st.Ino, Size: uint64(st.Size), Blocks: uint64(st.Blocks),
		Atime: stamp(st.Atim), Ctime: stamp(st.Ctim), Mtime: stamp(st.Mtim),
		Rdev_major: unix.Major(st.Rdev), Rdev_minor: unix.Minor(st.Rdev),
		Dev_major: unix.Major(st.Dev), Dev_minor: unix.Minor(st.Dev),
	})
}

func sysFstat(c *Call) reply   { return c.fstat(c.intArg(0), c.arg(1), asStat) }
func sysFstatat(c *Call) reply { return c.stat(c.intArg(0), c.arg(1), c.intArg(3), c.arg(2), asStat) }
func sysStatx(c *Call) reply   { return c.stat(c.intArg(0), c.arg(1), c.intArg(2), c.arg(4), asStatx) }

func (c *Call) stat(dirfd int, addr uint64, flags int, out uint64, format statFormat) reply {
	if flags&unix.AT_EMPTY_PATH != 0 {
		if path, _ := c.peekString(addr); len(path) == 0 {
			return c.fstat(dirfd, out, format)
		}
	}
	place, err := c.locate(dirfd, addr, flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	if err != nil {
		return refuse(err)
	}
	path, err := c.session.host.realPath(place)
	st := new(unix.Stat_t)
	switch {
	case err != nil:
	case path != "":
		err = unix.Fstatat(unix.AT_FDCWD, path, st, flags&unix.AT_SYMLINK_NOFOLLOW)
	default:
		st = virtualStat(place.Path, place.Node)
	}
	if err != nil {
		return fail(err)
	}
	return c.answerWithData(out, format(st), 0)
}

func (c *Call) fstat(fd int, out uint64, format statFormat) reply {
	switch o := c.occupant(fd); {
	case o.device != nil:
		return c.answerWithData(out, format(virtualStat(o.device.path, o.device.device)), 0)
	case o.file != nil:
		return c.answerWithData(out, format(virtualStat(o.file.path, o.file)), 0)
	}
	return proceed
}

// sysStatfs puts a virtual file on the file system of the nearest real directory above it.
func sysStatfs(c *Call) reply {
	place, err := c.locate(unix.AT_FDCWD, c.arg(0), true)
	if err != nil {
		return refuse(err)
	}
	var st unix.Statfs_t
	err = unix.Statfs(place.Path, &st)
	for path := place.Path; err != nil && !place.Real() && path != "/"; {
		path = filepath.Dir(path)
		err = unix.Statfs(path, &st)
	}
	if err != nil {
		return fail(err)
	}
	return c.answerWithData(c.arg(1), bytesOf(&st), 0)
}

// Mode implements vfs.Node.
func (a *attribute) Mode() fs.FileMode { return a.mode }

// virtualStat describes a node that is not a directory.
func virtualStat(path string, node vfs.Node) *unix.Stat_t {
	hash := fnv.New64a()
	hash.Write([]byte(path))
	when := unix.NsecToTimespec(started.UnixNano())
	st := &unix.Stat_t{
		Dev: virtualDev, Ino: hash.Sum64() >> 1, Nlink: 1, Mode: uint32(node.Mode().Perm()),
		Uid: uint32(unix.Geteuid()), Gid: uint32(unix.Getegid()),
		Blksize: attributeSize, Atim: when, Mtim: when, Ctim: when,
	}
	switch node := node.(type) {
	case Device:
		st.Mode, st.Rdev = st.Mode|unix.S_IFCHR, unix.Mkdev(node.Major, node.Minor)
	case vfs.Symlink:
		st.Mode, st.Size = st.Mode|unix.S_IFLNK, int64(len(node))
	default:
		st.Mode, st.Size = st.Mode|unix.S_IFREG, attributeSize
		st.Blocks = attributeSize / 512 // or cp would take it for sparse, and pad its copy
	}
	return st
}
