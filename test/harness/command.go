//go:build linux

package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds each wait. It is far above what any takes, even on a busy machine.
const Patience = 2 * time.Minute

// A Cmd is a program to run for a test. The exec.Cmd may be changed before it starts.
type Cmd struct {
	*exec.Cmd
	// Timeout bounds each wait for the program. It starts as Patience.
	Timeout time.Duration
	t       testing.TB
}

// Command prepares a program that runs outside any fabric.
func Command(t testing.TB, name string, args ...string) *Cmd {
	cmd := exec.Command(name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = time.Second
	return &Cmd{Cmd: cmd, Timeout: Patience, t: t}
}

// Setenv adds NAME=VALUE settings to the program's environment.
func (c *Cmd) Setenv(settings ...string) *Cmd {
	c.Env = append(c.Environ(), settings...)
	return c
}

// Run runs the program to its end, whatever its exit status.
func (c *Cmd) Run() Result { c.t.Helper(); return c.Start().Wait() }

// Output runs the program, requires success, and returns its standard output.
func (c *Cmd) Output() string { c.t.Helper(); return c.Start().Output() }

// JSON runs the program, requires success, and decodes its standard output into v.
func (c *Cmd) JSON(v any) {
	c.t.Helper()
	out := c.Output()
	if err := json.Unmarshal([]byte(out), v); err != nil {
		c.t.Fatalf("%s: %v\n%s", c, err, out)
	}
}

// Fails runs the program, and requires that it fails and prints each of texts.
func (c *Cmd) Fails(texts ...string) Result {
	c.t.Helper()
	r := c.Run()
	if r.Status == 0 {
		c.t.Fatalf("%s should have failed: %s", c, r)
	}
	Contains(c.t, r.Stdout+r.Stderr, texts...)
	return r
}

// Start starts the program. If it still runs when the test ends, its process group is killed.
func (c *Cmd) Start() *Process {
	c.t.Helper()
	p := &Process{cmd: c, done: make(chan struct{})}
	if c.Stdout == nil {
		c.Stdout = &p.stdout
	}
	if c.Stderr == nil {
		c.Stderr = &p.stderr
	}
	started := make(chan error)
	go func() {
		// The program is killed when the thread that started it ends. A fabric in
		// this process ends some threads, so this one is kept from other goroutines.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := c.Cmd.Start()
		if started <- err; err == nil {
			_ = c.Wait() // the outcome is in ProcessState
			close(p.done)
		}
	}()
	check(c.t, <-started)
	c.t.Cleanup(p.Kill)
	return p
}

// A Result is what a program left behind.
type Result struct {
	Stdout, Stderr string
	// Status is the exit status, or 128 plus the signal that ended the program.
	Status int
}

func (r Result) String() string {
	return fmt.Sprintf("status %d\n--- stdout\n%s--- stderr\n%s", r.Status, r.Stdout, r.Stderr)
}

// A Process is a program that has started.
type Process struct {
	cmd            *Cmd
	stdout, stderr transcript
	done           chan struct{}
}

// PID returns the process id. For a program on a host it is that of "softib exec".
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Printed returns the standard output so far, and then the standard error.
func (p *Process) Printed() string { return p.stdout.String() + p.stderr.String() }

// Ended reports whether the program has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends sig to the program, if it still runs.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill kills the program's process group and waits for the program.
func (p *Process) Kill() {
	if !p.Ended() {
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
	}
	<-p.done
}

// Wait waits for the program to end, whatever its exit status.
func (p *Process) Wait() Result {
	p.cmd.t.Helper()
	select {
	case <-p.done:
	case <-time.After(p.cmd.Timeout):
		p.Kill()
		p.cmd.t.Fatalf("%s did not end in %v:\n%s", p.cmd, p.cmd.Timeout, p.Printed())
	}
	r := Result{p.stdout.String(), p.stderr.String(), p.cmd.ProcessState.ExitCode()}
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		r.Status = 128 + int(status.Signal())
	}
	return r
}

// Output waits for the program, requires success, and returns its standard output.
func (p *Process) Output() string {
	p.cmd.t.Helper()
	r := p.Wait()
	if r.Status != 0 {
		p.cmd.t.Fatalf("%s: %s", p.cmd, r)
	}
	return r.Stdout
}

// WaitFor waits until the program has printed each of texts. C programs that print to a
// pipe hold their output back, unless they run under "stdbuf -oL".
func (p *Process) WaitFor(texts ...string) {
	p.cmd.t.Helper()
	for _, text := range texts {
		p.WaitUntil(fmt.Sprintf("it printed %q", text), func() bool { return strings.Contains(p.Printed(), text) })
	}
}

// WaitUntil waits for a condition that the program brings about, and fails if the program ends first.
func (p *Process) WaitUntil(what string, met func() bool) {
	p.cmd.t.Helper()
	ok := false
	poll(p.cmd.Timeout, func() bool {
		ended := p.Ended()
		ok = met()
		return ok || ended
	})
	if !ok {
		p.cmd.t.Fatalf("%s ended or timed out before %s:\n%s", p.cmd, what, p.Printed())
	}
}

// A transcript is output that can be read while it grows.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(b)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Contains requires that output holds each of texts.
func Contains(t testing.TB, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Fatalf("%q is missing from:\n%s", text, output)
		}
	}
}

// Eventually waits until met returns true.
func Eventually(t testing.TB, what string, met func() bool) {
	t.Helper()
	if !poll(Patience, met) {
		t.Fatalf("timed out waiting until %s", what)
	}
}

// EventuallyContains waits until one output of ask holds each of texts.
func EventuallyContains(t testing.TB, ask func() string, texts ...string) {
	t.Helper()
	var output string
	poll(Patience, func() bool {
		output = ask()
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) })
	})
	Contains(t, output, texts...)
}

func poll(limit time.Duration, met func() bool) bool {
	const longestPause = 50 * time.Millisecond
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !met(); pause = min(pause+pause/4, longestPause) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
