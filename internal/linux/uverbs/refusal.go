//go:build linux

package uverbs

import (
	"cmp"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
)

// A refusal is an errno for the program, and its cause for the user.
type refusal struct {
	errno unix.Errno
	// kind is nil if the errno decides it.
	kind  *finding.Kind
	cause string
}

func (r *refusal) Error() string { return r.cause }
func (r *refusal) Unwrap() error { return r.errno }

// Refuse returns an error that gives the program an errno, and "softib why" its cause.
func Refuse(errno unix.Errno, format string, args ...any) error {
	return RefuseAs(nil, errno, format, args...)
}

// RefuseAs is Refuse for a mistake that has a kind of finding of its own.
func RefuseAs(kind *finding.Kind, errno unix.Errno, format string, args ...any) error {
	return &refusal{errno, kind, fmt.Sprintf(format, args...)}
}

// Invalid is Refuse with EINVAL.
func Invalid(format string, args ...any) error { return Refuse(unix.EINVAL, format, args...) }

// Unsupported is Refuse for a feature that softib lacks.
func Unsupported(what string) error { return Refuse(unix.EOPNOTSUPP, "softib has no %s", what) }

var adapterErrnos = map[error]unix.Errno{
	adapter.ErrInvalid: unix.EINVAL, adapter.ErrBusy: unix.EBUSY,
	adapter.ErrNoSpace: unix.ENOMEM, adapter.ErrUnsupported: unix.EOPNOTSUPP,
}

// Explain returns the errno for err. It records the cause, unless the adapter has.
func (c *Context) Explain(qp wire.QPN, name string, err error) unix.Errno {
	for kind, errno := range adapterErrnos {
		if errors.Is(err, kind) {
			return errno
		}
	}
	errno := unix.EIO
	errors.As(err, &errno)
	c.Adapter.ExplainRefusal(kindOf(err, errno), qp, fmt.Sprintf("%s failed with %s: %v", name, unix.ErrnoName(errno), err))
	return errno
}

func kindOf(err error, errno unix.Errno) *finding.Kind {
	if r, ok := errors.AsType[*refusal](err); ok && r.kind != nil {
		return r.kind
	}
	for kind, its := range adapterErrnos {
		if its == errno {
			return adapter.FindingOf(kind)
		}
	}
	return finding.InvalidArgument
}

// RefusePost records that a QP's state allows no send request, and returns the errno.
func (q *QP) RefusePost(consequence string) unix.Errno {
	env := q.context.Adapter.Env
	if q.strict != nil {
		defer func(caller *finding.Stack) { env.Caller = caller }(env.Caller)
		env.Caller = cmp.Or(q.strict.poster, q.Made)
	}
	return q.context.Explain(q.Number(), "ibv_post_send",
		RefuseAs(finding.PostedTooEarly, unix.EINVAL, "the QP is in state %v, and has not reached RTS%s", q.State(), consequence))
}
