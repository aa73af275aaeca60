package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// A printer writes a command's result, for a person or as JSON.
type printer struct {
	cmd  *cobra.Command
	json bool
}

// newPrinter gives cmd the --json flag.
func newPrinter(cmd *cobra.Command) *printer {
	p := &printer{cmd: cmd}
	cmd.Flags().BoolVar(&p.json, "json", false, "print the result as JSON")
	return p
}

// print writes result if --json was given, and otherwise calls text.
func (p *printer) print(result any, text func(*page)) error {
	if !p.json {
		return printPage(p.cmd.OutOrStdout(), text)
	}
	enc := json.NewEncoder(p.cmd.OutOrStdout())
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(result)
}

func printPage(to io.Writer, text func(*page)) error {
	out := bufio.NewWriter(to)
	const gap = 2
	columns := tabwriter.NewWriter(out, 0, 0, gap, ' ', 0)
	text(&page{columns})
	if err := columns.Flush(); err != nil {
		return err
	}
	return out.Flush()
}

// A page is text for a person. Everything written to it is made terminal-safe.
type page struct{ w *tabwriter.Writer }

// linef writes one line, which also ends a table. An empty format gives a blank line.
func (p *page) linef(format string, args ...any) {
	fmt.Fprintln(p.w, safe(fmt.Sprintf(format, args...)))
}

// row writes one row of a table. The columns of adjacent rows line up.
func (p *page) row(cells ...any) {
	text := make([]string, len(cells))
	for i, cell := range cells {
		text[i] = safe(fmt.Sprint(cell))
	}
	fmt.Fprintln(p.w, strings.Join(text, "\t"))
}
