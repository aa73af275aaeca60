//go:build linux

package uverbs

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// A refusal is an errno for the program, and its cause for the user.
type refusal struct {
	errno unix.Errno
	cause string
	// kind is set if a strict fabric makes a finding of it.
	kind *finding.Kind
}

func (r *refusal) Error() string { return r.cause }
func (r *refusal) Unwrap() error { return r.errno }

// Refuse returns an error that gives the program an errno, and "softib why" its cause.
func Refuse(errno unix.Errno, format string, args ...any) error {
	return &refusal{errno: errno, cause: fmt.Sprintf(format, args...)}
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
	if r, is := errors.AsType[*refusal](err); is && r.kind != nil {
		c.Adapter.Env.ReportAs(why.Refusal, c.Adapter.Finding(r.kind, nil, "%s failed with %s: %v", name, unix.ErrnoName(errno), err))
		return errno
	}
	c.Adapter.Explain(why.Refusal, qp, "%s failed with %s: %v", name, unix.ErrnoName(errno), err)
	return errno
}
