package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// A registration is a command waiting for its place in the tree.
type registration struct {
	parent []string
	build  func() *cobra.Command
}

var registrations []registration

// register adds a command under parent: "" for the top, or a path such as "topo".
func register(parent string, build func() *cobra.Command) {
	registrations = append(registrations, registration{strings.Fields(parent), build})
}

// A topic is a heading in the main help.
type topic string

const (
	topicRun      topic = "Start a fabric, and run programs on it:"
	topicInspect  topic = "Look at it:"
	topicBreak    topic = "Break it:"
	topicManage   topic = "Manage it:"
	topicServices topic = "Networks and storage over it:"
	topicOffline  topic = "With no fabric running:"
)

var topics = []topic{topicRun, topicInspect, topicBreak, topicManage, topicServices, topicOffline}

// registerTop adds a command at the top, which the main help lists under a topic.
func registerTop(t topic, build func() *cobra.Command) {
	register("", func() *cobra.Command {
		cmd := build()
		cmd.GroupID = string(t)
		return cmd
	})
}

// group builds a command that only holds others.
func group(name, short string) func() *cobra.Command {
	return func() *cobra.Command { return &cobra.Command{Use: name, Short: short} }
}

// Commands returns the tree of commands.
func Commands() *cobra.Command {
	root := &cobra.Command{
		Use:   "softib",
		Short: "An InfiniBand fabric in user space",
		Long: `softib runs unmodified RDMA programs on a copy of your cluster, with no hardware,
kernel module or root. Start with "softib demo".

SOFTIB_DIR selects which running fabric the commands talk to.`,
		SilenceUsage:  true,
		SilenceErrors: true,
		Version:       buildVersion().Version,
	}
	parentsFirst := slices.Clone(registrations)
	slices.SortStableFunc(parentsFirst, func(a, b registration) int { return len(a.parent) - len(b.parent) })
	for _, r := range parentsFirst {
		parent, rest, err := root.Find(r.parent)
		if err != nil || len(rest) > 0 {
			panic(fmt.Sprintf("cli: no parent command %q", r.parent))
		}
		parent.AddCommand(r.build())
	}
	root.SetVersionTemplate(buildVersion().String() + "\n")
	for _, t := range topics {
		root.AddGroup(&cobra.Group{ID: string(t), Title: string(t)})
	}
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // it was just added
	help.Args = namesCommand
	root.SetFlagErrorFunc(explainFlagError)
	checkUsage(root)
	return root
}

// Main runs the command that args name, and returns the process's exit status.
// The command's context ends at the first interrupt; a second one ends the process.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	switch filepath.Base(os.Args[0]) {
	case "ssh":
		return runAsSSH(ctx, args)
	case "scp":
		return runAsSCP(ctx, args)
	}
	return execute(ctx, args, os.Stdout, os.Stderr)
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := Commands()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	return reportError(cmd, err)
}
