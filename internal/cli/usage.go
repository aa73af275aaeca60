package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/softib/softib/internal/config/yamlfile"
)

// checkUsage makes each mistake in the command lines of cmd and those below it a usage
// error. A command with no Args of its own takes what its Use line shows.
func checkUsage(cmd *cobra.Command) {
	check, shown := cmd.Args, parseSynopsis(cmd.Use)
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = shown.complete
	}
	if cmd.HasSubCommands() {
		check = noSubcommand
	} else if check == nil {
		check = shown.check
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError{err}
		}
		return nil
	}
	if !cmd.Runnable() {
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	cmd.Flags().VisitAll(checkValue)
	for _, sub := range cmd.Commands() {
		checkUsage(sub)
	}
}

func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 && args[0] != "" {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], enumerate(near, "or"))
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// namesCommand is the argument check of "help".
func namesCommand(help *cobra.Command, args []string) error {
	found, rest, _ := help.Root().Find(args) // only commands without Args make it fail
	if !found.HasSubCommands() {
		return nil
	}
	return noSubcommand(found, rest)
}

// explainFlagError adds the flag that was probably meant. If what went wrong first is a
// misspelt command, whose flags its parent does not know, it reports that instead.
func explainFlagError(cmd *cobra.Command, err error) error {
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
		return usageError{noSubcommand(cmd, cmd.Flags().Args())}
	}
	if unknown := new(pflag.NotExistError); errors.As(err, &unknown) && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		if hint := yamlfile.Suggest("--"+unknown.GetSpecifiedName(), names); strings.HasSuffix(hint, "?") {
			err = fmt.Errorf("%w; %s", err, hint)
		} else if !cmd.HasParent() {
			err = fmt.Errorf("%w; a command's flags go after its name", err)
		}
	}
	return usageError{err}
}

// exclusive refuses a command line that has a flag together with any of some others.
func exclusive(cmd *cobra.Command, flag string, others ...string) {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, other := range others {
			if cmd.Flags().Changed(flag) && cmd.Flags().Changed(other) {
				return usagef("give --%s or --%s, not both", flag, other)
			}
		}
		return nil
	}
}
