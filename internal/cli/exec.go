package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/cli/job"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/programs"
	"github.com/softib/softib/internal/launch"
)

func init() { registerTop(topicRun, newExecCommand) }

// jobFlags are the flags of the commands that run one program.
type jobFlags struct {
	job.Job
	shell bool
}

func (j *jobFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVarP(&j.ForceTerminal, "tty", "t", false, "give the program a terminal, even if softib has none")
	flags.BoolVarP(&j.NoTerminal, "no-tty", "T", false, "give the program no terminal of its own")
	flags.BoolVarP(&j.shell, "shell", "c", false, "join the words and have /bin/sh run them, as ssh does")
	exclusive(cmd, "tty", "no-tty")
}

// setCommand takes the words that name the program. With none, it is the user's shell.
func (j *jobFlags) setCommand(words []string) {
	switch {
	case len(words) == 0:
		j.Argv = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	case j.shell:
		j.Argv = []string{"/bin/sh", "-c", strings.Join(words, " ")}
	default:
		j.Argv = words
	}
}

const exitStatusHelp = `The exit status is the program's, or 128 plus the signal that ended it. It is 127 if
the program was not found, 126 if it could not be run, and 125 if softib itself failed.`

func newExecCommand() *cobra.Command {
	var j jobFlags
	cmd := &cobra.Command{
		Use:   "exec [flags] HOST [-- COMMAND [ARGUMENT...]]",
		Short: "Run a program on a host of the running fabric",
		Long: `Exec runs a program on a host, where it sees that host's name and adapters. The program
gets this command's open files, environment, directory, limits and signals. With no
command, it is your shell.

HOST may be a list, such as 'node[1-4],gpu1'. A copy of the program then runs on each,
with its lines labelled, and with SOFTIB_RANK, SOFTIB_SIZE, SOFTIB_FIRST_HOST and
PyTorch's variables set. When one fails, the others are ended.

` + exitStatusHelp,
		Example: `  softib exec node1 -- ibv_devinfo
  softib exec node3 -- ib_write_bw &
  softib exec node1 -- ib_write_bw node3
  softib exec 'node[1-4]' -- python train.py`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "" || cmd.ArgsLenAtDash() == 0 {
				return usagef("name a host; \"softib hosts\" lists them")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// As with ssh, flags may also follow the host.
			j.Host = args[0]
			if err := cmd.Flags().Parse(args[1:]); err != nil {
				return explainFlagError(cmd, err)
			}
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			if err := cmd.PreRunE(cmd, nil); err != nil {
				return err
			}
			if j.shell { // as with ssh
				j.Host = launch.WithoutUser(j.Host)
			}
			j.setCommand(cmd.Flags().Args())
			switch {
			case !launch.IsList(j.Host):
				return ownFailure(runJob(cmd, &j.Job, control.Dir()))
			case cmd.Flags().NArg() == 0:
				return usagef("name the program to run on those hosts")
			case j.ForceTerminal:
				return usagef("--tty needs a single host")
			}
			return ownFailure(runOnMany(cmd, j.Job))
		},
	}
	j.addFlags(cmd)
	return cmd
}

// runJob runs a job on the fabric in dir, and turns its end into this process's exit status.
func runJob(cmd *cobra.Command, j *job.Job, dir string) error {
	exit, err := j.Run(cmd.Context(), dir)
	return jobError(j, exit, err)
}

func jobError(j *job.Job, exit programs.Exit, err error) error {
	const signalled = 128
	if failed, ok := errors.AsType[*programs.StartError](err); ok {
		return statusError{failed, failed.Status}
	} else if err != nil || exit == (programs.Exit{}) {
		return err
	}
	switch exit.Signal {
	case 0:
		return exitStatus(exit.Status)
	case syscall.SIGINT, syscall.SIGPIPE, syscall.SIGTERM, syscall.SIGHUP: // a shell would not name these either
		return exitStatus(signalled + exit.Signal)
	}
	return statusError{fmt.Errorf("%s: %v", j.Argv[0], exit.Signal), signalled + int(exit.Signal)}
}
