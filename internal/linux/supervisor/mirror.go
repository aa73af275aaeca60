//go:build linux

package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/vfs"
)

// A program that opens a virtual directory gets a real one, its mirror, with an empty
// entry of the right name and kind for each virtual one. The kernel can list that. And when
// a relative path starts there, the mirror's own path tells us which virtual directory is meant.

// mirrorDir returns the mirror of the virtual directory at path, which may be empty.
func (h *Host) mirrorDir(path string) (string, error) {
	mirror := h.mirror + path
	return mirror, os.MkdirAll(mirror, 0o755) //nolint:gosec // as in /sys; a parent is private
}

// fillMirror brings the entries of a mirror up to date.
func (h *Host) fillMirror(path string, dir vfs.Dir) (string, error) {
	mirror, err := h.mirrorDir(path)
	if err != nil {
		return "", err
	}
	if compute, ok := dir.(vfs.DirFunc); ok {
		dir = compute()
	}
	present, err := os.ReadDir(mirror)
	if err != nil {
		return "", err
	}
	have := map[string]bool{}
	for _, entry := range present {
		if node := dir.Lookup(entry.Name()); node != nil {
			have[entry.Name()] = true
		} else if err := os.RemoveAll(filepath.Join(mirror, entry.Name())); err != nil {
			return "", err
		}
	}
	for _, name := range dir.Names() {
		if have[name] {
			continue
		}
		// Another thread may be filling the same mirror.
		if err := makePlaceholder(filepath.Join(mirror, name), dir.Lookup(name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	return mirror, nil
}

func makePlaceholder(path string, node vfs.Node) error {
	switch node := node.(type) {
	case vfs.Dir:
		return unix.Mkdir(path, 0o755)
	case vfs.Symlink:
		return unix.Symlink(string(node), path)
	case Device:
		// Anyone may make the device 0:0, where the file system allows it.
		if unix.Mknod(path, unix.S_IFCHR, 0) == nil {
			return nil
		}
	}
	return unix.Mknod(path, unix.S_IFREG|0o444, 0)
}
