//go:build linux

package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// The scratch directory is always a new one, because the user may keep files beside it. A file
// in it marks it as ours, so that we can remove one that a killed fabric left behind.
const (
	scratchPrefix = "host-files-"
	scratchMark   = "made-by-softib"
)

// makeScratch makes a directory in dir, and returns its path as /proc shows it.
func makeScratch(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("none was named")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(dir) // if it cannot be read, making the new one says why
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), scratchPrefix) {
			// The mark holds the directory's name, so a user's copy of it is not ours.
			old := filepath.Join(dir, entry.Name())
			if mark, _ := os.ReadFile(filepath.Join(old, scratchMark)); string(mark) == entry.Name() {
				_ = os.RemoveAll(old) // it is not in our way
			}
		}
	}
	scratch, err := os.MkdirTemp(dir, scratchPrefix)
	if err != nil {
		return "", err
	}
	_ = os.WriteFile(filepath.Join(scratch, scratchMark), []byte(filepath.Base(scratch)), 0o600) // unmarked, it is only never swept
	return filepath.EvalSymlinks(scratch)
}

// Scratch returns a private directory that is removed when the supervisor closes.
func (s *Supervisor) Scratch() string { return s.scratch }
