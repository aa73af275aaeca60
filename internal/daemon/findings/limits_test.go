package findings

import (
	"strconv"
	"testing"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfFindings(t *testing.T) {
	const extra = 3
	warnings, notes := limitstest.Most("Findings of --strict", "10,000 warnings"), limitstest.Most("Findings of --strict", "10,000 notes")
	svc := &Service{byKey: map[key]*entry{}, kept: map[finding.Level]int{}}
	for i := range notes + extra {
		svc.add(finding.Finding{Kind: finding.Unsupported, Cause: strconv.Itoa(i)})
	}
	for i := range warnings + extra {
		svc.add(finding.Finding{Kind: finding.OverLimit, Cause: strconv.Itoa(i)})
	}
	report, kept := svc.Report(), map[finding.Level]int{}
	for _, f := range report.Findings {
		kept[f.Level]++
	}
	if kept[finding.Warning] != warnings || kept[finding.Note] != notes || report.Omitted != extra {
		t.Errorf("%v are kept, and %d are counted", kept, report.Omitted)
	}
}
