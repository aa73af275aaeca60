package adapter

import (
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// The limits that all adapters have.
const (
	MaxMessage     = 1 << 31
	MaxWR          = 1<<15 - 1
	MaxSGE         = 32
	MaxInline      = 1024
	MaxScatter     = 64
	MaxCompletions = 1<<22 - 1
	// MaxReads is the most reads and atomic operations outstanding on one QP.
	MaxReads = 128
	// MaxGroups is the most multicast groups, and MaxGroupQPs the most QPs in one.
	MaxGroups   = 8192
	MaxGroupQPs = 256
)

// A Resource is a kind of object that an adapter has a limited number of.
type Resource uint8

// The resources.
const (
	PDs Resource = iota
	Regions
	Windows
	CQs
	SRQs
	QPs
	AHs
	EECs
	resources
)

func (r Resource) String() string {
	return [...]string{
		"protection domains", "memory regions", "memory windows", "completion queues",
		"shared receive queues", "queue pairs", "address handles", "end-to-end contexts",
	}[r]
}

// Counts holds a number for each resource.
type Counts [resources]int32

var defaultQuota = Counts{PDs: 1 << 16, Regions: 1 << 20, Windows: 1 << 20, CQs: 1 << 17, SRQs: 1 << 16, QPs: 1 << 17, AHs: 1 << 20, EECs: 1 << 16}

// The kinds of refusal. An error from this package wraps one, and its text gives the reason.
var (
	ErrInvalid     = errors.New("invalid argument")
	ErrBusy        = errors.New("still in use")
	ErrNoSpace     = errors.New("out of resources")
	ErrUnsupported = errors.New("not supported")
)

type refusal struct {
	kind   error
	reason string
}

func (r *refusal) Error() string { return r.reason }
func (r *refusal) Unwrap() error { return r.kind }

// Explain records an event at the adapter, or at one of its QPs if qp is not 0.
func (a *Adapter) Explain(kind why.Kind, qp wire.QPN, format string, args ...any) {
	a.explainAt(qp, why.Event{Kind: kind, Cause: fmt.Sprintf(format, args...)})
}

// ExplainDrop is Explain for a drop that no port counts.
func (a *Adapter) ExplainDrop(reason why.Reason, qp wire.QPN, format string, args ...any) {
	a.explainAt(qp, why.Event{Kind: why.Drop, Reason: reason, Cause: fmt.Sprintf(format, args...)})
}

func (a *Adapter) explainAt(qp wire.QPN, event why.Event) {
	event.Place = a.Place()
	event.QP = qp
	a.Env.Explain(event)
}

// Refuse records why a verb is refused, and returns that as an error of the given kind.
func (a *Adapter) Refuse(kind error, qp wire.QPN, format string, args ...any) error {
	reason := fmt.Sprintf(format, args...)
	a.ExplainRefusal(FindingOf(kind), qp, reason)
	return &refusal{kind, reason}
}

// Used returns how many objects of each kind exist.
func (a *Adapter) Used() Counts { return a.used }

func (a *Adapter) claim(r Resource) error {
	if a.used[r] >= a.Quota[r] {
		return a.Refuse(ErrNoSpace, 0, "the adapter already has its limit of %d %v", a.Quota[r], r)
	}
	a.used[r]++
	return nil
}
