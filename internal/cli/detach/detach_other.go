//go:build !linux

package detach

import (
	"context"
	"errors"
	"os"
)

var errCannotDetach = errors.New("--detach needs Linux; run \"softib up\" in another terminal")

// IsChild is never true on this platform.
func IsChild() bool { return false }

// Start fails on this platform.
func Start(context.Context, string) error { return errCannotDetach }

// Leave fails on this platform.
func Leave(string) (stdout, stderr *os.File, ready func(), err error) {
	return nil, nil, nil, errCannotDetach
}
