package job

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/daemon/programs"
)

const (
	// grace is how long a job has between SIGTERM and SIGKILL, once another has failed.
	grace = 5 * time.Second
	// startsAtOnce bounds the jobs that are being started.
	startsAtOnce = 32
)

// A groupRun is a Group while it runs.
type groupRun struct {
	*Group
	dir      string
	starting chan struct{}
	output   sync.Mutex

	mu      sync.Mutex
	running map[*programs.Program]bool
	// sent holds the signals so far, for the programs that start after them.
	sent    []syscall.Signal
	ended   int
	failure *Failure
}

// Run runs the jobs on the fabric in dir, until all have ended. It returns nil if all succeeded.
func (g *Group) Run(ctx context.Context, dir string) *Failure {
	signals := catchSignals()
	defer signal.Stop(signals)
	r := &groupRun{Group: g, dir: dir, starting: make(chan struct{}, startsAtOnce), running: map[*programs.Program]bool{}}
	done := make(chan struct{})
	go func() {
		defer close(done)
		var jobs sync.WaitGroup
		for i := range g.Jobs {
			r.starting <- struct{}{}
			if r.hasFailed() {
				break
			}
			jobs.Go(func() { r.run(ctx, &g.Jobs[i]) })
		}
		jobs.Wait()
	}()
	for {
		select {
		case <-done:
			return r.failure
		case sig := <-signals:
			if sig == unix.SIGTSTP {
				r.signal(unix.SIGSTOP)
				_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
			} else {
				r.signal(sig.(syscall.Signal))
			}
		}
	}
}

// run runs one job, and copies its output. It gives back a place in r.starting.
func (r *groupRun) run(ctx context.Context, j *Job) {
	var copying sync.WaitGroup
	ended := make(chan struct{})
	defer copying.Wait()
	defer close(ended)
	labelled := func(out io.Writer) (*os.File, error) {
		from, to, err := os.Pipe()
		if err == nil {
			copying.Go(func() {
				defer from.Close()
				l := labeller{label: j.Host + ": ", out: out, mu: &r.output}
				programs.CopyUntilQuiet(from, ended, l.write)
				l.flush()
			})
		}
		return to, err
	}

	req, errRequest := j.Request()
	stdin, errIn := os.Open(os.DevNull)
	stdout, errOut := labelled(r.Stdout)
	stderr, errErr := labelled(r.Stderr)
	stdio := [3]*os.File{stdin, stdout, stderr}
	var program *programs.Program
	err := errors.Join(errRequest, errIn, errOut, errErr)
	if err == nil {
		program, err = startProgram(ctx, r.dir, req, stdio)
	}
	for _, f := range stdio {
		f.Close()
	}
	<-r.starting

	var exit programs.Exit
	if err == nil {
		r.add(program)
		exit, err = program.Wait()
	}
	r.remove(program, Failure{Job: j, Exit: exit, Err: err})
}

func (r *groupRun) add(program *programs.Program) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[program] = true
	for _, sig := range r.sent {
		program.Signal(sig)
	}
}

// remove notes how a job has ended. If it is the first to fail, the others are ended.
func (r *groupRun) remove(program *programs.Program, end Failure) {
	r.mu.Lock()
	delete(r.running, program)
	r.ended++
	first := r.failure == nil && (end.Err != nil || end.Exit != programs.Exit{})
	if first {
		end.Others, r.failure = len(r.Jobs)-r.ended, &end
	}
	r.mu.Unlock()
	if first {
		r.signal(unix.SIGTERM)
		time.AfterFunc(grace, func() { r.signal(unix.SIGKILL) })
	}
}

func (r *groupRun) hasFailed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure != nil
}

func (r *groupRun) signal(sig syscall.Signal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent = append(r.sent, sig)
	for program := range r.running {
		program.Signal(sig)
	}
}
