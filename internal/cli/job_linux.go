package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/programs"
)

// relayed are the signals that go to the program instead of acting on softib.
var relayed = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2,
	unix.SIGALRM, unix.SIGABRT, unix.SIGWINCH, unix.SIGTSTP, unix.SIGCONT,
}

// run runs the job on the fabric in dir. A program that fails gives an exitStatus.
func (j *job) run(cmd *cobra.Command, dir string) error {
	signals := make(chan os.Signal, 2*len(relayed))
	for _, sig := range relayed {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(signals, sig)
		}
	}
	defer signal.Stop(signals)

	req, err := j.request()
	if err != nil {
		return err
	}
	files, err := openStdio(j.wantsTerminal())
	if err != nil {
		return err
	}
	defer files.close()
	req.Terminal = files.terminal != nil
	program, err := startProgram(cmd.Context(), dir, req, files.program)
	if failed := new(programs.StartError); errors.As(err, &failed) {
		return statusError{failed, failed.Status}
	} else if err != nil {
		return err
	}
	files.started()

	ended := make(chan struct{})
	go relaySignals(signals, program, files, ended)
	exit, err := program.Wait()
	close(ended)
	files.close()
	if err != nil {
		return err
	}
	return j.outcome(exit)
}

// startProgram outlasts an interrupt for a while. The program may be running before the fabric
// has told us so, and must then get the signal rather than be killed by our leaving.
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

func (j *job) request() (programs.Request, error) {
	dir, err := os.Getwd()
	if err != nil {
		return programs.Request{}, fmt.Errorf("finding the current directory: %w", err)
	}
	env := (&exec.Cmd{Env: append(os.Environ(), j.env...)}).Environ() // the last of each name
	return programs.Request{
		Host: j.host, Args: programs.RawStrings(j.argv), Env: programs.RawStrings(env),
		Dir: programs.RawString(dir), Umask: umask,
	}, nil
}

// umask is read before anything else runs, because reading it means setting it.
var umask = func() int {
	mask := unix.Umask(0)
	unix.Umask(mask)
	return mask
}()

func (j *job) wantsTerminal() bool {
	return j.forceTerminal || !j.noTerminal && inForeground(os.Stdin) && inForeground(os.Stdout)
}

func relaySignals(signals <-chan os.Signal, program *programs.Program, files *stdio, ended <-chan struct{}) {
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
			default:
				program.Signal(sig.(syscall.Signal))
			}
		}
	}
}

// outcome names the signals that a shell would have named, had it been the parent.
func (j *job) outcome(exit programs.Exit) error {
	const signalled = 128
	switch exit.Signal {
	case 0:
		if exit.Status == 0 {
			return nil
		}
		return exitStatus(exit.Status)
	case unix.SIGINT, unix.SIGPIPE, unix.SIGTERM, unix.SIGHUP:
		return exitStatus(signalled + exit.Signal)
	}
	return statusError{fmt.Errorf("%s: %v", j.argv[0], exit.Signal), signalled + int(exit.Signal)}
}
