//go:build linux

package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/softib/softib/test/harness"
)

// up starts a fabric through a command such as prlimit. The test may then end it in any way.
func up(t *testing.T, f *harness.Fabric, wrapper ...string) *harness.Process {
	t.Helper()
	harness.Require(t, wrapper[0])
	file := copyFile(t, f, twoDevices)
	daemon := f.Command(wrapper[0], append(wrapper[1:], harness.Binary(t), "up", "-f", file)...).Start()
	daemon.WaitFor(" is up")
	return daemon
}

// copyFile puts a file where a fabric's unprivileged user can read it.
func copyFile(t *testing.T, f *harness.Fabric, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return f.WriteFile(filepath.Base(path), string(text))
}

// startGreedy returns when greedy.py has taken all it can. It gives that back when release is called.
func startGreedy(t *testing.T, f *harness.Fabric, args ...string) (printed string, release func()) {
	t.Helper()
	cmd := f.On("both", append([]string{"/usr/bin/python3", copyFile(t, f, "testdata/greedy.py")}, args...)...)
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	p := cmd.Start()
	p.WaitFor(";\n")
	return p.Printed(), func() { input.Close(); p.Output() }
}

func threadsOf(t *testing.T, p *harness.Process) int {
	t.Helper()
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID()))
	if err != nil {
		t.Fatal(err)
	}
	return len(tasks)
}

func TestThreadsDoNotGrowWithDevicesOrBlockedCalls(t *testing.T) {
	t.Parallel()
	f := harness.New(t, harness.Config{Env: []string{"GOMAXPROCS=2"}})
	daemon := up(t, f, "env")
	printed, release := startGreedy(t, f, "open_devices", "600", "block_threads", "300")
	harness.Contains(t, printed, "open_devices: no error; block_threads: no error")
	release()
	f.On("both", "ibv_devices").Output()
	if n := threadsOf(t, daemon); n > 64 { // Go never ends a thread, so this is the peak
		t.Errorf("the fabric has %d threads", n)
	}
}

func TestRunningOutOfDescriptors(t *testing.T) {
	t.Parallel()
	f := harness.New(t, harness.Config{})
	up(t, f, "prlimit", "--nofile=128")
	printed, release := startGreedy(t, f, "open_devices", "500")
	harness.Contains(t, printed, "open_devices: EMFILE")
	harness.Contains(t, f.Softib("why", "both").Output(), "where devices go, are all in use")

	printed, releaseMore := startGreedy(t, f, "open_devices", "500")
	harness.Contains(t, printed, "open_devices: ENFILE")
	harness.Contains(t, f.Softib("why", "both").Output(), "got ENFILE", "ulimit -n")
	f.On("both", "true").Fails("ulimit -n")
	release()
	releaseMore()
	harness.Eventually(t, "a device opens again", func() bool { return f.On("both", "ibv_devinfo").Run().Status == 0 })
}

func TestRunningOutOfThreads(t *testing.T) {
	t.Parallel()
	harness.RequireRoot(t)
	// The limit counts all of a user's threads, so the fabric gets a user of its own.
	f := harness.New(t, harness.Config{Unprivileged: true, UID: uint32(1<<20 + os.Getpid())})
	up(t, f, "prlimit", "--nproc=200")
	printed, release := startGreedy(t, f, "block_threads", "500", "open_devices", "300")
	harness.Contains(t, printed, "block_threads: EAGAIN; open_devices: no error")
	f.On("both", "true").Fails("ulimit -u")
	harness.Contains(t, f.Softib("why", "both").Output(), "true did not start")
	release()
	f.On("both", "ibv_devinfo").Output()
}

func TestFileSizeLimitIsExplained(t *testing.T) {
	t.Parallel()
	f := harness.New(t, harness.Config{})
	up(t, f, "prlimit", "--fsize=16")
	f.On("both", "cat", "/etc/hosts").Fails("File too large")
	harness.Contains(t, f.Softib("why", "both").Output(), "got EFBIG", "ulimit -f")
}

func TestKilledKeeperEndsProgramsAndFabric(t *testing.T) {
	t.Parallel()
	f := harness.New(t, harness.Config{})
	daemon := up(t, f, "env")
	// The second orphan is traced, and has a child.
	const script = `echo $PPID; setsid sleep 1000 >&- 2>&- & echo $!; setsid sh -c 'sleep 1000; :' >&- 2>&- & echo $!`
	var pids []int
	for word := range strings.FieldsSeq(f.On("both", "sh", "-c", script).Output()) {
		pid, _ := strconv.Atoi(word)
		pids = append(pids, pid)
	}
	if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pids[0])); string(name) != "softib-keeper\n" {
		t.Fatalf("the program's parent is %q", name)
	}
	if err := syscall.Kill(pids[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if r := daemon.Wait(); r.Status == 0 || strings.Count(r.Stderr, "softib-keeper") != 1 {
		t.Errorf("softib up: %s", r)
	}
	for _, orphan := range pids[1:] {
		if syscall.Kill(-orphan, 0) == nil {
			t.Errorf("process group %d has survived", orphan)
		}
	}
	f.Softib("status").Fails()
}

func TestProgramsThatCloseTheirMemory(t *testing.T) {
	t.Parallel()
	program := harness.Compile(t, "cc", "-Wall", "-Werror", "testdata/closed.c", "-libverbs")
	const works = "name: both\ndevice: done\nwrite: done\n"

	t.Run("an ordinary user's", func(t *testing.T) {
		f := harness.New(t, harness.Config{Unprivileged: true})
		up(t, f, "env")
		harness.Contains(t, f.On("both", program, "prctl").Output(), "prctl: Operation not permitted\n"+works)
		harness.Contains(t, f.Softib("why", "both").Output(), "must stay dumpable")
	})
	t.Run("root's", func(t *testing.T) {
		harness.RequireRoot(t)
		f := harness.New(t, harness.Config{})
		up(t, f, "env")
		if strings.Contains(f.Command("setpriv", "-dd").Output(), "sys_ptrace") {
			harness.Contains(t, f.On("both", program, "prctl").Output(), "prctl: done\n"+works)
			harness.Contains(t, f.On("both", program, "setuid").Output(), "setuid: done\n"+works)
		}
	})
	t.Run("root's without CAP_SYS_PTRACE, as in Docker", func(t *testing.T) {
		harness.RequireRoot(t)
		f := harness.New(t, harness.Config{})
		daemon := up(t, f, "setpriv", "--bounding-set=-sys_ptrace")
		harness.Contains(t, f.On("both", program, "setuid").Output(), "name: Operation not permitted", "write: failed")
		const cause = "has changed its user or group id"
		daemon.WaitFor(cause)
		harness.Contains(t, f.Softib("why", "both").Output(), cause)
	})
}

func TestProgramsRunWhenNoSignalCanBeQueued(t *testing.T) {
	t.Parallel()
	f := harness.New(t, harness.Config{})
	up(t, f, "prlimit", "--sigpending=0")
	// The shell is traced, so the tracer is waiting when Python needs it.
	harness.Contains(t, f.On("both", "sh", "-c", `trap : INT; python3 -c 'print(6 * 7)'; :`).Output(), "42")
}
