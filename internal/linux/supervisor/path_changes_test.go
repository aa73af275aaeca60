//go:build linux

package supervisor

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

// One thread swaps a directory and a link to a virtual one, while the others keep looking into it.
func TestALinkIsSeenAsSoonAsItIsThere(t *testing.T) {
	const script = `
import ctypes, os, sys, threading
libc, at_cwd, exchange, done, missed = ctypes.CDLL(None), -100, 2, False, 0
os.chdir(sys.argv[1]); os.mkdir("a"); os.symlink("/sys/class/toy/toy0", "b")
def look():
    buffer = ctypes.create_string_buffer(999)
    while not done: libc.lstat(b"a/name", buffer)
threads = [threading.Thread(target=look) for _ in range(3)]
for t in threads: t.start()
for i in range(2000):
    assert libc.renameat2(at_cwd, b"a", at_cwd, b"b", exchange) == 0
    missed += os.path.lexists("a/name") != (i % 2 == 0)
done = True
print("missed", missed)`
	if out := newRig(t).run("python3", "-c", script, t.TempDir()); out != "missed 0" {
		t.Error(out)
	}
}

func TestAPathChangeIsUnderWayUntilItsThreadMovesOn(t *testing.T) {
	const other = -1
	shell := exec.Command("sh", "-c", "read line || true")
	input, _ := shell.StdinPipe()
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	var changes pathChanges
	settled := func() bool { _, ok := changes.settled(other); return ok }
	eventually(t, "the shell to read", func() bool {
		call, asleep := callOf(shell.Process.Pid)
		return asleep && call.nr == unix.SYS_READ && call.args[2] != 0 && call.args[0] == 0
	})

	// The read stands for a change that takes long.
	if changes.begin(shell.Process.Pid, unix.SYS_READ); settled() {
		t.Error("a change is over while its thread is in the call")
	}
	if begun, ok := changes.settled(shell.Process.Pid); begun != 1 || !ok {
		t.Error("a change is not over when its thread looks up a path")
	}
	changes.begin(shell.Process.Pid, unix.SYS_RENAMEAT2)
	eventually(t, "the change of a thread that sleeps in another call to be over", settled)

	changes.begin(shell.Process.Pid, unix.SYS_READ)
	if changes.removeFinished(map[int]pathChange{shell.Process.Pid: {unix.SYS_RENAMEAT2, 2}}); settled() {
		t.Error("a late check of a thread's earlier change ends its present one")
	}
	input.Close()
	if err := shell.Wait(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the change of a thread that has ended to be over", settled)
}
