package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/finding"
)

// Finding describes a mistake at the adapter, for Env.Report. If at is nil, it is in the verb that is being served.
func (a *Adapter) Finding(kind *finding.Kind, at *finding.Stack, format string, args ...any) finding.Finding {
	return finding.Finding{Kind: kind, Place: a.Place(), At: at, Cause: fmt.Sprintf(format, args...)}
}

// Finding is Adapter.Finding for a mistake with the QP.
func (qp *QP) Finding(kind *finding.Kind, at *finding.Stack, format string, args ...any) finding.Finding {
	f := qp.adapter.Finding(kind, at, format, args...)
	f.QP, f.Related = qp.number, []finding.Site{{Label: "the QP was made at", Stack: qp.Made}}
	return f
}

// Report records a mistake with the QP that concerns no other object.
func (qp *QP) Report(kind *finding.Kind, at *finding.Stack, format string, args ...any) {
	qp.adapter.Env.Report(qp.Finding(kind, at, format, args...))
}

// Site says where the region was registered.
func (r *Region) Site() finding.Site {
	return finding.Site{Label: "the region was registered at", Stack: r.Made}
}

// Site says where the CQ was made.
func (cq *CQ) Site() finding.Site { return finding.Site{Label: "the CQ was made at", Stack: cq.Made} }
