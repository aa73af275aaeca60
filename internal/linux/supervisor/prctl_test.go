//go:build linux

package supervisor

import (
	"strings"
	"testing"
)

func TestStraceWithItsOwnFilterSeesTrappedCalls(t *testing.T) {
	out := newRig(t).run("strace", "-f", "--seccomp-bpf", "-e", "trace=openat", "cat", "/sys/class/toy/toy0/name")
	if !strings.Contains(out, `openat(AT_FDCWD, "/sys/class/toy/toy0/name"`) || strings.Contains(out, "Stray") {
		t.Error(out)
	}
}
