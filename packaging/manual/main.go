// Command manual writes softib's man pages and shell completions into a "share" folder.
package main

import (
	"cmp"
	"errors"
	"log"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/softib/softib/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual SHARE")
	}
	folder := func(name string) string {
		path := filepath.Join(os.Args[1], name)
		if err := os.MkdirAll(path, 0o755); err != nil { //nolint:gosec // installed files are for all to read
			log.Fatal(err)
		}
		return path
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	describe(root)
	err := errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "softib", Manual: "softib manual"}, folder("man/man1")),
		root.GenBashCompletionFileV2(filepath.Join(folder("bash-completion/completions"), "softib"), true),
		root.GenZshCompletionFile(filepath.Join(folder("zsh/site-functions"), "_softib")),
		root.GenFishCompletionFile(filepath.Join(folder("fish/vendor_completions.d"), "softib.fish"), true),
	)
	if err != nil {
		log.Fatal(err)
	}
}

// indented matches a listing or an example in a command's description.
var indented = regexp.MustCompile(`(?m)(^  .*\n)+`)

// describe turns the help of cmd and its subcommands into the Markdown that cobra makes a man page of.
// It lists the options as --help does, and hides cobra's own list. That list leaves out the names
// of the values, such as FILE, to which the descriptions refer.
func describe(cmd *cobra.Command) {
	const width = 72 // what is left of 80 columns after man's indent
	for _, child := range cmd.Commands() {
		describe(child)
	}
	cmd.InitDefaultHelpFlag()
	options := cmd.LocalFlags().FlagUsagesWrapped(width) + cmd.InheritedFlags().FlagUsagesWrapped(width)
	text := cmp.Or(cmd.Long, cmd.Short) + "\n\n# OPTIONS\n\n" + options
	cmd.Long = indented.ReplaceAllString(text, "```\n${0}```\n")
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
}
