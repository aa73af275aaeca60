package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/daemon/findings"
	"github.com/softib/softib/internal/plural"
)

// statusFindings ends a job that has succeeded, under --strict=fail, if there was a warning.
const statusFindings = 3

func init() { registerTop(topicInspect, newFindingsCommand) }

func newFindingsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "findings",
		Short: "List the mistakes that --strict has found in programs",
		Long: `Findings lists what a strict fabric has found so far, each with its call stacks. It has the
notes too, which are not printed as they happen.`,
		Example: "  softib findings --sarif > softib.sarif",
	}
	out := newPrinter(cmd)
	sarif := cmd.Flags().Bool("sarif", false, "print the result as SARIF")
	cmd.MarkFlagsMutuallyExclusive("json", "sarif")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := call(cmd, findings.List, api.None{})
		switch {
		case err != nil:
			return err
		case report.Mode == findings.Off:
			return errors.New("this fabric looks for no mistakes: start it with --strict")
		case *sarif:
			return report.WriteSARIF(cmd.OutOrStdout())
		case out.json:
			return out.print(report, nil)
		}
		for _, f := range report.Findings {
			fmt.Fprintf(cmd.OutOrStdout(), "%s\n\n", safeLines(f.Text()))
		}
		warnings := len(report.Warnings())
		return out.print(report, func(p *page) {
			p.linef("%s, %s, %d suppressed.", plural.Count(warnings+report.Omitted, "warning"), plural.Count(len(report.Findings)-warnings, "note"), report.Suppressed)
		})
	}
	return cmd
}

// strictFlags are those of a fabric that looks for programs' mistakes.
type strictFlags struct {
	mode                findings.Mode
	suppressions, files []string
}

func (s *strictFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(s, "strict", "report verbs code that works here and could fail on hardware; with =fail, exit with 3 if there was a warning")
	flags.Lookup("strict").NoOptDefVal = "true"
	flags.StringArrayVar(&s.suppressions, "suppress", nil, "under --strict, hide the findings that `FILE` lists by name and place")
	flags.StringArrayVar(&s.files, "findings", nil, "under --strict, write the findings to `FILE` when the fabric ends: as SARIF if it is named *.sarif, else as JSON")
}

// Type implements pflag.Value. The flag needs no value, as a boolean needs none.
func (*strictFlags) Type() string { return "bool" }

func (s *strictFlags) String() string { return strconv.FormatBool(s.isOn()) }

// Set implements pflag.Value.
func (s *strictFlags) Set(text string) error {
	switch on, err := strconv.ParseBool(text); {
	case text == string(findings.Fail):
		s.mode = findings.Fail
	case err != nil:
		return errors.New("want --strict or --strict=fail")
	case on:
		s.mode = findings.On
	default:
		s.mode = findings.Off
	}
	return nil
}

func (s *strictFlags) isOn() bool { return s.mode == findings.On || s.mode == findings.Fail }

func (s *strictFlags) apply(opts *daemon.Options) error {
	if opts.Engine.Strict = s.isOn(); !s.isOn() && len(s.suppressions)+len(s.files) > 0 {
		return usagef("--suppress and --findings need --strict")
	}
	o := &opts.Findings
	o.Fail, o.Print = s.mode == findings.Fail, func(f findings.Finding) { printFinding(os.Stderr, f) }
	for _, path := range s.suppressions {
		list, err := findings.ReadSuppressions(path)
		if err != nil {
			return err
		}
		o.Suppressions = append(o.Suppressions, list...)
	}
	for _, path := range s.files {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		o.Files = append(o.Files, absolute)
	}
	return nil
}

func printFinding(w io.Writer, f findings.Finding) { fmt.Fprintln(w, "softib:", safeLines(f.Text())) }

// failForFindings returns the error for a job that has succeeded with so many warnings that fail it.
func failForFindings(failures int) error {
	if failures == 0 {
		return nil
	}
	return statusError{fmt.Errorf("--strict=fail: %s", plural.Count(failures, "warning")), statusFindings}
}

// failForNewFindings runs a job on the running fabric. If that was started with --strict=fail, warnings during the job fail it.
func failForNewFindings(cmd *cobra.Command, job func() error) error {
	before, _ := call(cmd, findings.List, api.None{}) // if the fabric does not answer, the job says so
	if err := job(); err != nil || before.Mode != findings.Fail {
		return err
	}
	after, err := call(cmd, findings.List, api.None{})
	if err != nil || after.Failures() <= before.Failures() {
		return err
	}
	printWarnings(cmd, after)
	return failForFindings(after.Failures() - before.Failures())
}

// printWarnings is for a fabric that has printed them only to its log.
func printWarnings(cmd *cobra.Command, report findings.Report) {
	for _, f := range report.Warnings() {
		printFinding(cmd.ErrOrStderr(), f)
	}
}
