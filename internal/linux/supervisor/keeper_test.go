//go:build linux

package supervisor

import (
	"errors"
	"io/fs"
	"sync"
	"testing"
)

// In a build with the C library, such as the race detector's, a thread that ends unmaps the
// stacks of earlier ones. It aborts the process if that fails.
func TestTheKeeperOutlivesManyFailedStarts(t *testing.T) {
	const atOnce, rounds = 16, 8
	r := newRig(t)
	for range rounds {
		var starts sync.WaitGroup
		for range atOnce {
			starts.Go(func() {
				if _, err := r.host.Start(Command{Args: []string{"no-such-program"}}); !errors.Is(err, fs.ErrNotExist) {
					t.Error(err)
				}
			})
		}
		starts.Wait()
	}
	r.run("true")
}
