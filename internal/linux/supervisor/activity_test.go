//go:build linux

package supervisor

import (
	"testing"

	"golang.org/x/sys/unix"
)

// The ioctl outlasts its receiver's turn, and returns only when the other thread has written.
func TestAProgramWorksDuringASlowCallAndSleepsInAParkedOne(t *testing.T) {
	r := newRig(t)
	p, lines := r.startPython(`
import fcntl, os, signal, threading
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
fd = os.open("/dev/toy/queue", os.O_RDWR)
os.write(fd, bytes(32))
threading.Thread(target=lambda: (signal.sigwait([signal.SIGUSR1]), os.write(fd, b"go on"))).start()
print()
fcntl.ioctl(fd, 0x1003)
os.read(fd, 9)
print()
os.read(fd, 9)`)
	works := func() bool { working, _ := r.last.Load().Activity(); return working }
	eventually(t, "the call to be slow", func() bool { return r.slow.Load() && r.sup.stuckReceivers.Load() > 0 })
	for range 100 {
		if !works() {
			t.Fatal("a program that waits for softib is taken to sleep")
		}
	}
	if err := p.Signal(unix.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	if _, err := lines.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the program to sleep", func() bool { return !works() })
}
