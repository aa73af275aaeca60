//go:build linux

package commands

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/softib/softib/test/harness"
)

func TestExecPassesOnItsSurroundings(t *testing.T) {
	f := harness.Up(t, harness.Config{Unprivileged: true})
	const script = `umask 027; mkdir sub; cd sub; echo input | softib exec node3 -- sh -c '
		hostname; echo $SOFTIB_HOST; cat; pwd; umask; printf "[%s]" "$ODD" "$@"; echo error >&2; exit 42' sh "$ODD" "" "-- a b"`
	const odd = "not \xff UTF-8\n"
	r := f.Command("sh", "-c", script).Setenv("ODD="+odd, "SOFTIB_HOST=stale").Run()
	want := harness.Result{
		Stdout: fmt.Sprintf("node3\nnode3\ninput\n%s/sub\n0027\n[%s][%s][][-- a b]", f.Work, odd, odd),
		Stderr: "error\n", Status: 42,
	}
	if r != want {
		t.Errorf("got %s\nwant %s", r, want)
	}
	harness.Contains(t, f.Softib("exec", "-c", "127.1.0.2", "echo", "$SOFTIB_HOST", "|", "tr a-z A-Z").Output(), "NODE2")
}

func TestExecStatuses(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{"node1", "no-such-program"}, 127, "no-such-program"},
		{[]string{"node1", f.WriteFile("plain", "")}, 126, "plain"},
		{[]string{"node9", "true"}, 125, `"softib hosts"`},
		{[]string{"leaf1", "true"}, 125, "leaf1 is not a host"},
		{[]string{"node1", "sh", "-c", "kill -SEGV $$"}, 139, "segmentation fault"},
	} {
		if r := f.Softib(append([]string{"exec"}, c.args...)...).Fails(c.says); r.Status != c.status {
			t.Errorf("%v should give %d: %s", c.args, c.status, r)
		}
	}
}

func TestExecTakesFlagsOnEitherSideOfTheHost(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	for _, line := range []string{"-c node2 echo $SOFTIB_HOST", "node2 -c echo $SOFTIB_HOST", "node2 -T -c -- echo $SOFTIB_HOST", "node2 printenv -- SOFTIB_HOST"} {
		if got := f.Softib(strings.Fields("exec " + line)...).Output(); got != "node2\n" {
			t.Errorf("softib exec %s printed %q", line, got)
		}
	}
}

func TestTheShellIsOfferedTheFabricsNames(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	const hosts = "node1 node2 node3 node4 "
	for line, want := range map[string]string{
		"exec":            hosts + ":4",
		"exec node1":      ":0",
		"guest add vm1":   hosts + ":4",
		"link down leaf1": "leaf1 leaf2 " + hosts + "spine1 spine2 :4",
		"trace a b":       ":4",
		"topo show":       ":0",
	} {
		printed := f.Softib(append(strings.Fields("__complete "+line), "")...).Output()
		if got := strings.Join(strings.Fields(printed), " "); got != want {
			t.Errorf("after %q the shell is offered %q, and not %q", line, got, want)
		}
	}
}

func TestExecRelaysSignals(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	p := f.On("node1", "sh", "-c", `for s in INT HUP USR1; do trap "echo got $s" $s; done
		trap "exit 9" TERM; echo ready; while :; do sleep 0.05; done`).Start()
	p.WaitFor("ready")
	for name, sig := range map[string]syscall.Signal{"INT": syscall.SIGINT, "HUP": syscall.SIGHUP, "USR1": syscall.SIGUSR1} {
		p.Signal(sig)
		p.WaitFor("got " + name)
	}
	p.Signal(syscall.SIGTERM)
	if r := p.Wait(); r.Status != 9 {
		t.Errorf("softib exec: %s", r)
	}

	p, pids := startSleepers(t, on(f, "node1"))
	stopped := func(pid int) bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return strings.Contains(strings.ToUpper(string(stat)), ") T ") // it is "t" if softib traces the program
	}
	p.Signal(syscall.SIGTSTP)
	harness.Eventually(t, "both stop", func() bool { return stopped(pids[0]) && stopped(p.PID()) })
	p.Signal(syscall.SIGCONT)
	harness.Eventually(t, "the program goes on", func() bool { return !stopped(pids[0]) })
	p.Signal(syscall.SIGKILL)
	harness.Eventually(t, "the program is killed too", func() bool { return gone(pids[0]) })
}

// A screen is the user's side of a terminal.
type screen struct {
	t      *testing.T
	master *os.File
	mu     sync.Mutex
	text   strings.Builder
}

func (s *screen) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(b)
}

func (s *screen) shown() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// answer types keys, and waits for text to appear after that.
func (s *screen) answer(keys, text string) {
	s.t.Helper()
	from := len(s.shown())
	if _, err := io.WriteString(s.master, keys); err != nil {
		s.t.Fatal(err)
	}
	harness.Eventually(s.t, fmt.Sprintf("%q shows %q", keys, text), func() bool { return strings.Contains(s.shown()[from:], text) })
}

// openShell starts an interactive shell whose prompt is the host's name, or "outside".
func openShell(t *testing.T, f *harness.Fabric) *screen {
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer slave.Close()
	s := &screen{t: t, master: master}
	t.Cleanup(func() {
		if master.Close(); t.Failed() {
			t.Log(s.shown())
		}
	})
	shell := f.Command("bash", "--norc", "-i").Setenv("PS1=${SOFTIB_HOST:-outside}> ", "TERM=dumb", "HISTFILE=")
	shell.Stdin, shell.Stdout, shell.Stderr = slave, slave, slave
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	shell.Start()
	go func() { _, _ = io.Copy(s, master) }()
	s.answer("\n", "outside> ")
	return s
}

func TestExecInATerminal(t *testing.T) {
	s := openShell(t, harness.Up(t, harness.Config{}))
	s.answer("before=$(stty -g); PS1='outside> ' ; stty rows 31 cols 97; echo $((6*7))\n", "42")
	s.answer("PS1='node2> ' softib exec node2 -- bash --norc; echo left with $?\n", "\nnode2> ")
	s.answer("stty size </dev/tty\n", "31 97")
	if err := pty.Setsize(s.master, &pty.Winsize{Rows: 40, Cols: 120}); err != nil {
		t.Fatal(err)
	}
	s.answer("until stty size | grep ^40; do sleep 0.02; done\n", "40 120")
	s.answer("sh -c 'echo $((6*7)); exec sleep 1000'\n", "42")
	s.answer("\x03", "node2> ")
	s.answer("exit 5\n", "left with 5")
	s.answer(`[ "$before" = "$(stty -g)" ]; echo restored $?`+"\n", "restored 0")

	// In the background it neither stops nor takes the shell's input.
	s.answer("softib exec node1 -- sh -c 'echo $((6*7)); read line; echo got $line' &\n", "42")
	s.answer("jobs\n", "Running")
	s.answer("fg\n", "read line")
	s.answer("typed\n", "got typed")
}

func TestExecForcesATerminal(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	cmd := f.Softib("exec", "-t", "node1", "sh", "-c", "tty; wc -l; seq 50000")
	cmd.Stdin = strings.NewReader("one\ntwo\n")
	harness.Contains(t, cmd.Output(), "/dev/pts/", "\n2\r\n", "\n50000\r\n")
}

func TestAClientNeedsNoSleepAfterItsServer(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	const slowStart = `i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done; : >ready; exec sleep 60`
	began := time.Now()
	server := f.On("node3", "sh", "-c", slowStart).Start()
	server.WaitUntil("it is listed", func() bool { return strings.Contains(f.Softib("status", "--json").Output(), "ready") })
	// On a busy machine, the limit of a second may come first.
	if f.On("node1", "sh", "-c", "test -e ready", "node3").Run().Status != 0 && time.Since(began) < time.Second {
		t.Error("the client started while its server was still working")
	}
}
