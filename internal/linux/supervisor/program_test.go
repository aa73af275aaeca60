//go:build linux

package supervisor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	need(t, "cc")
	path := filepath.Join(t.TempDir(), "program")
	if out, err := exec.Command("cc", append(flags, "-g", "-o", path, "testdata/"+source)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

func TestToolsAndUnusualBuilds(t *testing.T) {
	for name, c := range map[string]struct{ flags, wrapper []string }{
		"static": {flags: []string{"-static"}},
		"asan":   {flags: []string{"-fsanitize=address"}},
		"strace": {wrapper: []string{"strace", "-f", "-o", os.DevNull}},
		"gdb":    {wrapper: []string{"gdb", "-nx", "-batch", "-ex", "break main", "-ex", "run", "-ex", "next", "-ex", "continue", "--args"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if out := r.run(append(c.wrapper, compile(t, "bell.c", c.flags...), "3")...); !strings.Contains(out, "found toy") || r.last.Load() == nil {
				t.Errorf("the program did not reach the device:\n%s", out)
			}
		})
	}
}

func TestStartSaysWhyNot(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		cmd  Command
		is   error
		text string
	}{
		{Command{Args: []string{"no-such-program"}}, fs.ErrNotExist, "no-such-program: command not found"},
		{Command{Args: []string{"/etc/passwd"}}, fs.ErrPermission, "/etc/passwd: permission denied"},
		{Command{Args: []string{"true"}, Dir: "/no/such"}, fs.ErrNotExist, "cannot enter the directory /no/such"},
	} {
		if _, err := r.host.Start(c.cmd); !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%v gave %v, want %q", c.cmd.Args, err, c.text)
		}
	}
}

func TestProgramGetsItsSettingsAndSignals(t *testing.T) {
	r, umask := newRig(t), 0o27
	p, err := r.host.Start(Command{
		Args: []string{"sh", "-c", `[ "$(umask) $PWD $V" = "$(printf '0027 /usr \377')" ] && exit 7`},
		Env:  []string{"V=\xff"}, Dir: "/usr", Umask: &umask,
	})
	if err != nil || p.Wait().ExitStatus() != 7 {
		t.Fatalf("the program did not get its settings: %v", err)
	}
	p, _ = r.start("sleep", "1000")
	if err := p.Signal(unix.SIGINT); err != nil || p.Wait().Signal() != unix.SIGINT {
		t.Errorf("status %#x, %v", p.Wait(), err)
	}
	eventually(t, "the sessions to end", func() bool { return len(r.sup.liveSessions()) == 0 })
}

func TestMemoryIsOutOfReachAfterExec(t *testing.T) {
	r := newRig(t)
	p, out := r.start("python3", "-uc", `
import ctypes, os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
word = ctypes.create_string_buffer(b"word")
os.write(os.open("/dev/toy/memory", os.O_RDWR), bytes(32))
try: os.execv("/no/such", ["x"])
except OSError: print(ctypes.addressof(word))
signal.sigwait([signal.SIGUSR1])
os.execvp("sh", ["sh", "-c", "echo 0; exec sleep 1000"])`)
	var addr uint64
	if _, err := fmt.Fscanln(out, &addr); err != nil {
		t.Fatal(err)
	}
	process, a, b := r.last.Load(), make([]byte, 1), make([]byte, 3)
	if n := process.Space().Read([][]byte{a, b}, []Range{{Addr: addr, Len: 4}}); n != 4 || string(a)+string(b) != "word" {
		t.Errorf("after an exec that failed, read %d bytes: %q %q", n, a, b)
	}
	if n := process.Space().Write([][]byte{a, b}, []Range{{Addr: addr, Len: 1}, {Addr: 8, Len: 3}}); n != 1 {
		t.Errorf("wrote %d bytes, of which 1 had a good address", n)
	}
	if err := p.Signal(unix.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	if _, err := fmt.Fscanln(out, new(int)); err != nil {
		t.Fatal(err)
	}
	if err := process.Read(a, addr); !errors.Is(err, unix.ESRCH) {
		t.Errorf("after exec: %v", err)
	}
}

// TestProgramsEndWithTheFabric runs itself as a fabric, and kills that.
func TestProgramsEndWithTheFabric(t *testing.T) {
	const dirVariable = "SUPERVISOR_TEST_DIR"
	if dir := os.Getenv(dirVariable); dir != "" {
		_, out := newRigIn(t, dir).start("sh", "-c", "(setsid sleep 1000 & echo $!); exec sleep 1000")
		_, _ = io.Copy(os.Stdout, out)
		return
	}
	fabric := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	fabric.Env = append(os.Environ(), dirVariable+"="+t.TempDir())
	out, err := fabric.StdoutPipe()
	if err := errors.Join(err, fabric.Start()); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	orphan, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil || syscall.Kill(orphan, 0) != nil {
		t.Errorf("the fabric printed %q", line)
	}
	if err := fabric.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = fabric.Wait()
	eventually(t, "the orphan to end", func() bool { return orphan == 0 || syscall.Kill(orphan, 0) != nil })
}

func TestDoorbellsAndOrdinaryPathsDoNotAllocate(t *testing.T) {
	const calls = 20000
	r := newRig(t)
	for _, args := range [][]string{
		{compile(t, "bell.c"), strconv.Itoa(calls)},
		{"sh", "-c", fmt.Sprintf("i=0; while [ $i -lt %d -a -f /etc/passwd ]; do i=$((i+1)); done", calls)},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r.run(args...)
		runtime.ReadMemStats(&after)
		if n := after.Mallocs - before.Mallocs; n > calls/4 {
			t.Errorf("%s: %d allocations in %d calls", args[0], n, calls)
		}
	}
}

func BenchmarkDoorbell(b *testing.B) {
	r, bell := newRig(b), compile(b, "bell.c")
	b.ResetTimer()
	r.run(bell, strconv.Itoa(b.N))
}

func TestOldKernelsAreReported(t *testing.T) {
	for release, want := range map[string][2]bool{
		"4.19.0": {false, false}, "5.15.0-91-generic": {false, false}, "5.19.0": {true, false},
		"6.1.0-18-amd64": {true, false}, "6.6.1": {true, true}, "7.0": {true, true}, "": {false, false},
	} {
		if f := checkKernel(release); [2]bool{f[0].OK, f[1].OK} != want {
			t.Errorf("%q: %+v", release, f)
		}
	}
}

func TestKernelsThatCanRepeatACallAreReported(t *testing.T) {
	for release, fixed := range map[string]bool{
		"5.19.17": false, "6.1.155": false, "6.1.156": true, "6.6.87.2-microsoft-standard-WSL2": false, "6.8.0-90-generic": false,
		"6.12.53": true, "6.17.2": false, "6.18.0": true, "7.1": true, "": false,
	} {
		if f := checkKernel(release)[2]; f.OK != fixed {
			t.Errorf("%q: %+v", release, f)
		}
	}
}

func TestAdviceWhenAlreadySupervised(t *testing.T) {
	const wsl = "6.6.87.2-microsoft-standard-WSL2"
	for _, c := range []struct {
		release        string
		initIsFiltered bool
		want           string
	}{
		{wsl, true, "networkingMode=nat"},
		{wsl, false, "start the fabric from outside"},
		{"6.8.0-90-generic", true, "start the fabric from outside"},
	} {
		if advice := adviceIfSupervised(c.release, c.initIsFiltered); !strings.Contains(advice, c.want) {
			t.Errorf("%+v: %s", c, advice)
		}
	}
}
