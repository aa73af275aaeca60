package job

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/programs"
)

// relayed are the signals that go to the program instead of acting on softib.
var relayed = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2,
	unix.SIGALRM, unix.SIGABRT, unix.SIGWINCH, unix.SIGTSTP, unix.SIGCONT,
}

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 2*len(relayed))
	for _, sig := range relayed {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// Run runs the job on the fabric in dir, and returns how it ended. If the program could not be
// started, the error is a *programs.StartError.
func (j *Job) Run(ctx context.Context, dir string) (exit programs.Exit, err error) {
	signals := catchSignals()
	defer signal.Stop(signals)

	req, err := j.Request()
	if err != nil {
		return exit, err
	}
	files, err := openStdio(j.wantsTerminal(), j.NoInput)
	if err != nil {
		return exit, err
	}
	defer files.close()
	req.Terminal = files.terminal != nil
	program, err := startProgram(ctx, dir, req, files.program)
	if err != nil {
		return exit, err
	}
	if files.terminal != nil && !j.Shell {
		files.terminal.onInterrupt = j.OnInterrupt
	}
	files.started()

	ended := make(chan struct{})
	// One timeout can send two signals: to us, and to our process group.
	interrupted := sync.OnceFunc(func() { files.withOwnTerminal(j.OnInterrupt) })
	go relaySignals(signals, program, files, interrupted, ended)
	inTime := func() bool { return true }
	if j.Timeout > 0 {
		inTime = time.AfterFunc(j.Timeout, func() {
			interrupted()
			program.Signal(unix.SIGTERM)
			time.AfterFunc(grace, func() { program.Signal(unix.SIGKILL) })
		}).Stop
	}
	if exit, err = program.Wait(); !inTime() && err == nil {
		err = ErrTimeout
	}
	close(ended)
	files.close()
	return exit, err
}

// startProgram keeps waiting for a while after an interrupt. The program may already be running,
// though the fabric has not said so yet. It must then get the signal, but hanging up would kill it.
func startProgram(ctx context.Context, dir string, req programs.Request, files [3]*os.File) (*programs.Program, error) {
	const patience = 10 * time.Second
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(patience, giveUp) })()
	return programs.Start(patient, control.NewClient(dir), req, files)
}

// Request returns the job as the fabric is asked for it, without a terminal.
func (j *Job) Request() (programs.Request, error) {
	req := programs.Request{Host: j.Host, Args: programs.RawStrings(j.Argv), Umask: umask}
	if j.Login {
		home := os.Getenv("HOME")
		if unix.Access(home, unix.X_OK) != nil {
			home = "/"
		}
		req.Dir, req.Env = programs.RawString(home), programs.RawStrings(j.Env)
		return req, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return req, fmt.Errorf("finding the current directory: %w", err)
	}
	env := (&exec.Cmd{Env: append(os.Environ(), j.Env...)}).Environ() // the last of each name
	req.Dir, req.Env = programs.RawString(dir), programs.RawStrings(env)
	req.Attributes, req.Extra = &attributes, extraFiles
	return req, nil
}

func (j *Job) wantsTerminal() bool {
	return j.ForceTerminal || !j.NoTerminal && inForeground(os.Stdin) && inForeground(os.Stdout)
}

func relaySignals(signals <-chan os.Signal, program *programs.Program, files *stdio, interrupted func(), ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case sig := <-signals:
			switch {
			case sig == unix.SIGWINCH && files.terminal != nil:
				files.terminal.resize()
				program.Resized()
			case sig == unix.SIGTSTP:
				// In a session of its own, the program would ignore SIGTSTP.
				program.Signal(unix.SIGSTOP)
				files.suspend()
			case sig == unix.SIGINT || sig == unix.SIGTERM || sig == unix.SIGQUIT || sig == unix.SIGALRM:
				interrupted()
				fallthrough
			default:
				program.Signal(sig.(syscall.Signal))
			}
		}
	}
}
