package control

import (
	"fmt"
	"os"
)

// ClaimState keeps other fabrics out of a state folder, where they would overwrite this fabric's
// changes. The parts of a fabric all store the same changes, so they may share one.
func (l *Listener) ClaimState(dir string, inParts bool) (release func() error, _ error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the state folder: %w", err)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("the state folder: %w", err)
	}
	if !l.isIn(folder) && !claimState(folder, inParts) {
		folder.Close()
		return nil, fmt.Errorf("the state folder %s is in use by another fabric; give each fabric its own", dir)
	}
	return folder.Close, nil
}

// isIn reports whether a folder is the one that the listener has already claimed.
func (l *Listener) isIn(folder *os.File) bool {
	own, errOwn := l.lock.Stat()
	other, errOther := folder.Stat()
	return errOwn == nil && errOther == nil && os.SameFile(own, other)
}
