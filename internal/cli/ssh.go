package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/softib/softib/internal/cli/job"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/launch"
)

// runAsSSH is this program when a host's PATH has led to it as "ssh". It returns the exit status.
func runAsSSH(ctx context.Context, args []string) int {
	const sshFailure = 255
	status, err := ssh(ctx, args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "ssh (softib):", safeLines(err.Error()))
	}
	if err != nil || status < 0 {
		return sshFailure
	}
	return status
}

// ssh returns the command's exit status, or -1 if a signal ended it.
func ssh(ctx context.Context, args []string) (int, error) {
	line := launch.ParseSSH(args)
	if line.Destination == "" {
		return 0, becomeReal("ssh", args)
	}
	fabric, err := launchHosts(ctx, control.Dir())
	if err != nil {
		return 0, err
	}
	own, _ := os.Hostname() // SOFTIB_HOST can be wrong, as some launchers copy it from host to host
	to, isHost := line.Host(own, fabric)
	switch {
	case !isHost:
		if err := becomeReal("ssh", args); err != nil {
			return 0, fmt.Errorf("%s is not a host of the fabric, and %w", line.Destination, err)
		}
	case line.Unsupported != "":
		return 0, fmt.Errorf("%s does not work between the fabric's hosts, which run no ssh server", line.Unsupported)
	case line.NoCommand && line.Background:
		return 0, nil
	case line.NoCommand:
		<-ctx.Done()
		return -1, nil
	}

	from, _ := (&launch.SSH{Destination: own}).Host(own, fabric)
	j := job.Job{
		Host: to.Name, Argv: line.Argv(), Env: launch.LoginEnv(from, to), Login: true, NoInput: line.NoInput,
		ForceTerminal: line.Terminal > 1 && !line.Background,
		NoTerminal:    line.Terminal < 0 || line.NoInput || line.Terminal == 0 && len(line.Command) > 0,
	}
	exit, err := j.Run(ctx, control.Dir())
	if exit.Signal != 0 {
		return -1, err
	}
	return exit.Status, err
}

// runAsSCP is this program when a host's PATH has led to it as "scp". It returns only if the real scp did not start.
func runAsSCP(ctx context.Context, args []string) int {
	fmt.Fprintln(os.Stderr, "scp (softib):", safeLines(scp(ctx, args).Error()))
	return 1
}

// scp starts the real one. If a file is on a host, it has that use our ssh, since scp does not look for ssh in PATH.
func scp(ctx context.Context, args []string) error {
	remotes := launch.SCPRemotes(args)
	if len(remotes) == 0 {
		return becomeReal("scp", args)
	}
	fabric, err := launchHosts(ctx, control.Dir())
	if err != nil {
		return err
	}
	own, _ := os.Hostname() // as in ssh
	for _, remote := range remotes {
		if _, isHost := remote.Host(own, fabric); isHost {
			// -O takes the original protocol, which needs no sftp server.
			return becomeReal("scp", append([]string{"-O", "-S", "ssh"}, args...))
		}
	}
	return becomeReal("scp", args)
}

// becomeReal replaces this process with the next program of that name in PATH. It returns only if that fails.
func becomeReal(name string, args []string) error {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.Base(dir) != hosts.CommandsDir {
			return fmt.Errorf("%s did not start: %w", path, syscall.Exec(path, append([]string{name}, args...), os.Environ()))
		}
	}
	return fmt.Errorf("the real %s is not installed: %w", name, exec.ErrNotFound)
}
