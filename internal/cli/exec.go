package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon/control"
)

func init() { register("", newExecCommand) }

// A job is a program to run on a host, with this process's files, environment and directory.
type job struct {
	// host is empty for the first host.
	host string
	argv []string
	// env holds NAME=VALUE settings that replace this process's own.
	env []string
	// forceTerminal and noTerminal override the guess of whether the program wants a terminal.
	forceTerminal, noTerminal bool
	shell                     bool
}

func (j *job) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVarP(&j.forceTerminal, "tty", "t", false, "give the program a terminal, even if softib has none")
	flags.BoolVarP(&j.noTerminal, "no-tty", "T", false, "give the program no terminal of its own")
	flags.BoolVarP(&j.shell, "shell", "c", false, "join the words and have /bin/sh run them, as ssh does")
	exclusive(cmd, "tty", "no-tty")
}

// setCommand takes the words that name the program. With none, it is the user's shell.
func (j *job) setCommand(words []string) {
	switch {
	case len(words) == 0:
		j.argv = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	case j.shell:
		j.argv = []string{"/bin/sh", "-c", strings.Join(words, " ")}
	default:
		j.argv = words
	}
}

const exitStatusHelp = `The exit status is the program's, or 128 plus the signal that ended it. It is 127 if
the program was not found, 126 if it could not be run, and 125 if softib itself failed.`

func newExecCommand() *cobra.Command {
	var j job
	cmd := &cobra.Command{
		Use:   "exec [flags] HOST [-- COMMAND [ARGUMENT...]]",
		Short: "Run a program on a host of the running fabric",
		Long: `Exec runs a program on a host, where it sees that host's name and adapters. The program
gets this command's standard files, environment, directory, umask and signals. With no
command, it is your shell.

` + exitStatusHelp,
		Example: `  softib exec node1 -- ibv_devinfo
  softib exec node3 -- ib_write_bw &
  softib exec node1 -- ib_write_bw node3`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "" || cmd.ArgsLenAtDash() == 0 {
				return usagef("name a host; \"softib hosts\" lists them")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// As with ssh, flags may also follow the host.
			j.host = args[0]
			if err := cmd.Flags().Parse(args[1:]); err != nil {
				return explainFlagError(cmd, err)
			}
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			if err := cmd.PreRunE(cmd, nil); err != nil {
				return err
			}
			j.setCommand(cmd.Flags().Args())
			return ownFailure(j.run(cmd, control.Dir()))
		},
	}
	j.addFlags(cmd)
	return cmd
}
