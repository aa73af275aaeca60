package report

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/softib/softib/internal/sim"
	"github.com/softib/softib/internal/sim/scenario"
)

//go:embed page.html
var pageText string

// maxDetailed is how many runs get a section of their own. The table has all.
const maxDetailed = 32

// WriteHTML writes the page.
func WriteHTML(w io.Writer, r *sim.Report) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"figure": Figure, "seconds": Seconds, "sweepPictures": sweepPictures, "runPictures": runPictures,
		"compare": Compare, "hasJobs": HasJobs, "barCharts": barCharts, "size": Size, "shared": Shared,
		"bytes":    func(n int) string { return scenario.Size(n).String() },
		"number":   func(i int) int { return i + 1 },
		"detailed": func(runs []sim.Run) []sim.Run { return runs[:min(len(runs), maxDetailed)] },
	}).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}
