package savefile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The most that a file's mode may allow, before the umask.
const (
	Public fs.FileMode = 0o666
	// Private is for a file that holds a key.
	Private fs.FileMode = 0o600
)

// Write makes data the contents of the file at path. If it fails, as on a full disk, the path is
// as it was. A file that exists keeps its mode, less what most forbids, and a symbolic link to it
// stays a link. A device or a pipe is simply written to.
func Write(path string, data []byte, most fs.FileMode) error {
	return Stream(path, most, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Stream is Write for contents that fill produces bit by bit.
func Stream(path string, most fs.FileMode, fill func(io.Writer) error) error {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() || isDescriptor(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, most)
		if err != nil {
			return err
		}
		return cmp.Or(fill(file), file.Close())
	}
	target := followLinks(path)
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(target), ".softib-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, most)
	if err != nil {
		return failure(path, err)
	}
	defer os.Remove(draft.Name())
	if old != nil {
		_ = draft.Chmod(old.Mode().Perm() & most) // a file system that refuses has no modes to keep
	}
	if err = fill(draft); err == nil {
		err = draft.Sync()
	}
	if err = cmp.Or(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), target)
	}
	return failure(path, err)
}

// isDescriptor reports whether a path names a file that is already open, as /dev/stdout does.
// Whoever opened that file would not see another that replaced it.
func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

// followLinks returns where a chain of symbolic links ends, even if nothing is there yet.
func followLinks(path string) string {
	const longestChain = 40
	for range longestChain {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			folder, _ := filepath.EvalSymlinks(filepath.Dir(path)) // it exists, since the link does
			next = filepath.Join(folder, next)
		}
		path = next
	}
	return path
}

// failure names the user's file, and not the draft.
func failure(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s cannot be written: %w", path, cmp.Or(errors.Unwrap(err), err))
}

// Create opens an empty file for a result that others read while it grows, such as a capture.
// Its mode allows no more than most, even if it existed.
func Create(path string, most fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, most)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&^most != 0 {
		if err := file.Chmod(info.Mode().Perm() & most); errors.Is(err, fs.ErrPermission) {
			return nil, errors.Join(fmt.Errorf("%s belongs to another user, who could read it; write to a new file", path), file.Close())
		}
	}
	return file, nil
}
