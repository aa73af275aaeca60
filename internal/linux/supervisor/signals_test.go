//go:build linux

package supervisor

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

// received holds, for each host whose calls a test counts, a *[len(handlers)]atomic.Int32.
var received sync.Map

func TestMain(m *testing.M) {
	for nr, serve := range handlers {
		handlers[nr] = func(c *Call) reply {
			if counts, ok := received.Load(c.session.host); ok {
				counts.(*[len(handlers)]atomic.Int32)[nr].Add(1)
			}
			return serve(c)
		}
	}
	os.Exit(m.Run())
}

func TestCallsUnderSignalsEndAsTheyDoOutside(t *testing.T) {
	const rounds = 20 // as in storm.c
	storm := compile(t, "storm.c", "-pthread")
	for _, mode := range []string{"interrupt", "restart"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			args := []string{"env", "-C", t.TempDir(), storm, mode}
			outside, err := exec.Command(args[0], args[1:]...).CombinedOutput()
			if err != nil {
				t.Fatalf("outside: %v\n%s", err, outside)
			}
			r, counts := newRig(t), new([len(handlers)]atomic.Int32)
			r.host.sup.window.Strict = true // so that every trap is in the filter
			received.Store(r.host, counts)
			want, got := strings.Split(strings.TrimSpace(string(outside)), "\n"), strings.Split(r.run(args...), "\n")
			for i := range max(len(want), len(got)) {
				if want, got := append(want, "")[i], append(got, "")[i]; want != got {
					t.Fatalf("line %d\noutside:   %s\non a host: %s", i+1, want, got)
				}
			}
			for _, trap := range traps() {
				if n := counts[trap.nr].Load(); n < rounds {
					t.Errorf("system call %d is trapped, and came only %d times: add it to testdata/storm.c", trap.nr, n)
				}
			}
		})
	}
}

func TestSanitizersAndValgrindUnderSignals(t *testing.T) {
	for name, c := range map[string]struct {
		flag, run, want string
	}{
		"static":          {"-static", "$0 3000 storm", "found toy"},
		"ThreadSanitizer": {"-fsanitize=thread", "setarch -R $0 3000 storm", "found toy"},
		"LeakSanitizer":   {"-fsanitize=address", "! $0 3000 leak", "detected memory leaks"},
		"valgrind":        {"-O0", "valgrind -q --error-exitcode=9 $0 3000 valgrind", "found toy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "valgrind" {
				need(t, name)
			}
			if out := newRig(t).run("sh", "-c", c.run, compile(t, "bell.c", c.flag)); !strings.Contains(out, c.want) || !strings.Contains(out, "found toy") {
				t.Errorf("%q is missing from:\n%s", c.want, out)
			}
		})
	}
}

// startPython returns a Python, which we trace for its handler of SIGINT, when it has printed its first line.
func (r *rig) startPython(script string) (*Program, *bufio.Reader) {
	r.t.Helper()
	p, out := r.start("python3", "-uc", script)
	lines := bufio.NewReader(out)
	if _, err := lines.ReadString('\n'); err != nil {
		r.t.Fatal(err)
	}
	return p, lines
}

func (r *rig) traces(pid int) bool {
	return statusOf(pid).number("TracerPid", 10) == uint64(r.sup.tracer.tid.Load())
}

func TestOnlyProcessesWithSuchHandlersAreTraced(t *testing.T) {
	out := newRig(t).run("sh", "-c", "trap : INT; grep -h TracerPid /proc/$$/status /proc/self/status; :")
	var shell, grep int
	if _, err := fmt.Sscanf(out, "TracerPid:\t%d\nTracerPid:\t%d", &shell, &grep); err != nil || shell == 0 || grep != 0 {
		t.Errorf("want the shell traced, and not the program that it runs: %v\n%s", err, out)
	}
}

func TestDebuggerAttachesAndTheProcessComesBack(t *testing.T) {
	need(t, "gdb")
	r := newRig(t)
	p, _ := r.startPython(`
import ctypes, os, threading
ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1))  # under Yama, let anyone attach
threading.Thread(target=os.read, args=(os.open("/dev/toy/queue", os.O_RDWR), 9)).start()
print()
threading.Event().wait()`)
	if !r.traces(p.Pid()) {
		t.Fatal("Python is not traced")
	}
	out := r.run("gdb", "-nx", "-batch", "-readnever", "-p", fmt.Sprint(p.Pid()), "-ex", "info threads")
	if !strings.Contains(out, "  2    ") || strings.Contains(out, "not permitted") {
		t.Errorf("gdb did not get both threads:\n%s", out)
	}
	eventually(t, "the process to be traced again", func() bool { return r.traces(p.Pid()) })
}

func TestCallsUnderADebuggerAndSignalsEndAsTheyDoOutside(t *testing.T) {
	program := compile(t, "debugged.c")
	for _, debugger := range [][]string{{"strace", "-f", "-o", os.DevNull}, {"gdb", "-nx", "-batch", "-readnever", "-ex", "run", "--args"}} {
		t.Run(debugger[0], func(t *testing.T) {
			t.Parallel()
			if need(t, debugger[0]); resultOffset == 0 {
				t.Skip("a debugger cannot change a call's result on this architecture")
			}
			out := newRig(t).run(append(debugger, program, t.TempDir()+"/fifo")...)
			if !strings.Contains(out, "failed: 0; 2 waits were interrupted") {
				t.Error(out)
			}
		})
	}
}

func TestAProgramThatUsesTheMarkerSignal(t *testing.T) {
	out := newRig(t).run("python3", "-c", `
import ctypes, os, signal, time
stat, buffer, got, marker = ctypes.CDLL(None).stat, ctypes.create_string_buffer(999), [], 16
signal.signal(signal.SIGALRM, lambda *_: None)
signal.signal(marker, lambda *_: got.append(1))
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
if (sender := os.fork()) == 0:
    while True: os.kill(os.getppid(), marker); time.sleep(0.0002)
failed = 0
while len(got) < 1000: failed -= stat(b"/etc/passwd", buffer)
os.kill(sender, signal.SIGKILL); os.waitpid(sender, 0)
signal.setitimer(signal.ITIMER_REAL, 0)
print(failed)`)
	if out != "0" {
		t.Errorf("%s calls failed", out)
	}
}

func TestWhyWarnsOfAProcessWithAnotherTracer(t *testing.T) {
	r := newRig(t)
	r.run("strace", "-o", os.DevNull, "python3", "-c", "")
	r.awaitCause("softib cannot trace it")
}

func TestJobControl(t *testing.T) {
	newRig(t).run("python3", "testdata/devices.py", "job_control")
}

func TestAStoppedProgramCanBeKilled(t *testing.T) {
	p, _ := newRig(t).startPython("import os, signal; print(); os.kill(os.getpid(), signal.SIGSTOP)")
	if err := p.Signal(unix.SIGKILL); err != nil || p.Wait().Signal() != unix.SIGKILL {
		t.Errorf("status %#x, %v", p.Wait(), err)
	}
}
