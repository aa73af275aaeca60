package cli

import (
	"slices"

	"github.com/softib/softib/internal/linux/supervisor"
)

// A systemReport is the result of "doctor --system".
type systemReport struct {
	OK       bool                 `json:"ok"`
	Findings []supervisor.Finding `json:"findings"`
}

func checkSystem(out *printer) error {
	report := systemReport{Findings: append(supervisor.Check(), supervisor.CheckProvider())}
	report.OK = !slices.ContainsFunc(report.Findings, func(f supervisor.Finding) bool { return f.Needed && !f.OK })
	if err := out.print(report, report.show); err != nil || report.OK {
		return err
	}
	return exitStatus(statusFailure)
}

func (r systemReport) show(p *page) {
	for _, f := range r.Findings {
		switch {
		case f.OK:
			p.row("ok", f.Name, f.Detail)
			continue
		case f.Needed:
			p.row("FAILED", f.Name, f.Detail)
		default:
			p.row("warning", f.Name, f.Detail)
		}
		p.row("", "", "To fix: "+f.Remedy)
	}
	p.linef("")
	if r.OK {
		p.linef("This machine can run programs on a fabric.")
	} else {
		p.linef("This machine cannot run programs on a fabric as it is.")
	}
}
