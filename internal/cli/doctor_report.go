package cli

import (
	"bytes"
	"slices"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/doctor"
	"github.com/softib/softib/internal/doctor/htmlreport"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
)

// doctorReport holds the flags that say what findings are judged against, and where they go.
type doctorReport struct {
	out   *printer
	plans []string
	html  string
}

func newDoctorReport(out *printer) *doctorReport {
	r := &doctorReport{out: out}
	out.cmd.Flags().StringArrayVar(&r.plans, "plan", nil, "compare the cables with this `FILE`: a sheet as CSV or XLSX, or a fabric file; repeat it for more sheets")
	out.cmd.Flags().StringVar(&r.html, "html", "", "also write the findings and a map to `FILE`, as one web page")
	return r
}

// check refuses, before any work is done, a page that cannot be written or would replace an input.
func (r *doctorReport) check(files []string) error {
	if r.html == "-" && r.out.json {
		return usagef("--json and --html - both write to standard output: give the page a file")
	}
	return checkOutputs(slices.Concat(files, r.plans), r.html)
}

// write reports the findings of a fabric that was read from some files. With no files, that is the running one, and f is nil.
func (r *doctorReport) write(files []string, f *topology.Fabric, findings []doctor.Finding) (err error) {
	cmd := r.out.cmd
	if f == nil && (r.plans != nil || r.html != "") {
		if f, err = runningFabric(cmd); err != nil {
			return err
		}
	}
	if r.plans != nil {
		p, err := loadPlan(cmd, r.plans...)
		if err != nil {
			return err
		}
		result, err := p.tasks(cmd, (*plan.Fabric)(f))
		if err != nil {
			return err
		}
		findings = doctor.WithPlan(findings, result)
	}
	if r.html != "" {
		var text bytes.Buffer
		if err := htmlreport.Write(&text, htmlreport.Report{Files: files, Plans: r.plans, Fabric: f, Findings: findings}); err != nil {
			return err
		}
		err = writeOutput(cmd, r.html, text.Bytes())
	}
	if err == nil && r.html != "-" {
		err = r.out.print(findings, func(p *page) { printFindings(p, findings) })
	}
	if err == nil && len(findings) > 0 {
		return exitStatus(statusFailure)
	}
	return err
}

func runningFabric(cmd *cobra.Command) (*topology.Fabric, error) {
	saved, err := call(cmd, ops.Save, api.None{})
	if err != nil {
		return nil, err
	}
	return topology.Parse("the running fabric", []byte(saved.YAML))
}

func printFindings(p *page, findings []doctor.Finding) {
	for _, f := range findings {
		p.linef("%s: %s", placeName(f.Node, f.Port), f.Kind)
		p.linef("  Evidence: %s.", f.Evidence)
		if f.Cost != "" {
			p.linef("  Cost:     %s.", f.Cost)
		}
		p.linef("  Remedy:   %s", f.Remedy)
	}
}
