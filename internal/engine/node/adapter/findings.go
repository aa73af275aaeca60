package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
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

// FindingOf returns the kind of finding for a kind of refusal, such as ErrBusy.
func FindingOf(refusal error) *finding.Kind {
	return map[error]*finding.Kind{
		ErrInvalid: finding.InvalidArgument, ErrBusy: finding.ObjectInUse, ErrNoSpace: finding.OutOfResources, ErrUnsupported: finding.Unsupported,
	}[refusal]
}

// ExplainRefusal records why a verb is refused. It is a finding too if a program has called the verb in a strict fabric.
func (a *Adapter) ExplainRefusal(kind *finding.Kind, qp wire.QPN, cause string) {
	if a.Env.Caller == nil {
		a.Explain(why.Refusal, qp, "%s", cause)
		return
	}
	f := a.Finding(kind, nil, "%s", cause)
	if known := a.qps.get(uint32(qp)); qp != 0 && known != nil {
		f = known.Finding(kind, nil, "%s", cause)
	}
	a.Env.ReportAs(why.Refusal, f)
}

// An Owner is a QP's Context that knows the QP's program.
type Owner interface {
	// NoticeExit reports whether the program has ended.
	NoticeExit() bool
	// Resending is called before the QP sends again what its peer had no receive request for.
	Resending()
}

// explainFailure records why a request has failed. It is a finding too if the QP is a program's in a strict fabric,
// unless the request has failed because that program has ended.
func (qp *QP) explainFailure(posted *finding.Stack, sges []SGE, cause string) {
	if owner, known := qp.Context.(Owner); qp.Made == nil || known && owner.NoticeExit() {
		qp.explain(why.Failure, "%s", cause)
		return
	}
	f := qp.Finding(finding.RequestFailed, posted, "%s", cause)
	for _, e := range sges[:min(len(sges), 1)] {
		if g := qp.adapter.keyEntry(e.LKey); g != nil && g.region != nil {
			f.Related = append(f.Related, g.region.Site())
		}
	}
	qp.adapter.Env.ReportAs(why.Failure, f)
}

// reportFalseDuplicate is for a request whose PSN is behind. If the QP has accepted none yet, that is no
// duplicate, and its data is lost. A strict fabric in one part has compared the two ends already.
func (qp *QP) reportFalseDuplicate(t *link.Train) {
	if env := qp.adapter.Env; !qp.resp.established && (!env.Strict || env.Remote != nil) {
		qp.Report(finding.PSNMismatch, nil, "requests from LID %d are taken for duplicates and dropped, though none has been accepted: rq_psn %#x is ahead of the peer's sq_psn",
			t.SLID, uint32(qp.resp.expected))
	}
}
