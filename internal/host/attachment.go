package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
)

// ErrClosed is verbs.ErrClosed.
var ErrClosed = errors.New("use of something that has been closed")

// An Attachment is the inside of a verbs.Device.
type Attachment struct {
	*Directory
	Adapter *adapter.Adapter
	// Scope is what has been made through the device, but for its CQs.
	Scope Scope
}

// A QP is the inside of a verbs.QP.
type QP struct {
	*adapter.QP
	Scope Scope
	Settings
	// Observe, if set, sees each asynchronous event before the program does.
	Observe func(adapter.EventType)
}

// Settings are those of a verbs.QPConfig, with the defaults filled in.
type Settings struct {
	Port int
	PKey wire.PKey
	QKey uint32
	// MTU and Timeout are 0 if the path is to decide.
	MTU                           wire.MTU
	Timeout                       uint8
	Retries, RNRRetries, RNRTimer uint8
	SRQ                           bool
}

// Reads is how many reads and atomic operations a Go queue pair makes, and takes, at once.
const Reads = 16

// A CQ is the inside of a verbs.CQ.
type CQ struct {
	*adapter.CQ
	// Watch, if set before the queue is in use, is called with the fabric's lock when the queue gets a completion or is closed.
	Watch func(closed bool)
}

// NeedLiveClock is for a protocol that runs goroutines of its own. It needs no lock.
func (at *Attachment) NeedLiveClock() error {
	if at.Fabric.IsVirtual() {
		return errors.New("this protocol needs a fabric on the live clock")
	}
	return nil
}

// Await waits until met returns true, which it asks each time that s is woken. Once scope is
// closed, whose owner then wakes s, it returns ErrClosed.
func (at *Attachment) Await(ctx context.Context, scope *Scope, s *fabric.Signal, met func() bool) error {
	for !scope.Closed() {
		if met() {
			return nil
		}
		if err := at.Fabric.Wait(ctx, s, clock.Never); errors.Is(err, fabric.ErrClosed) {
			break
		} else if err != nil {
			return err
		}
	}
	return ErrClosed
}

// Port returns a port by number. 0 stands for the first that is active, or else port 1.
func (at *Attachment) Port(number int) (*node.Port, error) {
	a := at.Adapter
	if number == 0 {
		for _, p := range a.Ports[1:] {
			if p.State == link.Active {
				return p, nil
			}
		}
		number = 1
	}
	if a.Port(number) == nil {
		return nil, fmt.Errorf("%s of %s has no port %d", a.Info.Device, a.Info.Host, number)
	}
	return a.Port(number), nil
}

// A Peering is what a queue pair must know of its peer.
type Peering struct {
	Path, AltPath       adapter.Path // AltPath has port 0 if there is none
	MTU                 wire.MTU
	QPN                 wire.QPN
	SendPSN, RecvPSN    wire.PSN
	Reads, DestReads    uint8
	Retries, RNRRetries uint8
}

// Connect takes a connected queue pair from INIT to RTS.
func (qp *QP) Connect(p *Peering) error {
	attr := adapter.QPAttr{
		State: adapter.Init, Path: p.Path, AltPath: p.AltPath, MTU: p.MTU, DestQP: p.QPN, SendPSN: p.SendPSN, RecvPSN: p.RecvPSN,
		MaxReads: p.Reads, MaxDestReads: p.DestReads, RetryCount: p.Retries, RNRRetry: p.RNRRetries, MinRNRTimer: qp.RNRTimer,
		Migration: adapter.Rearm,
	}
	if err := qp.Modify(&attr, adapter.AttrState|adapter.AttrPort|adapter.AttrPKeyIndex); err != nil {
		return err
	}
	var optional adapter.AttrMask
	if p.AltPath.Port != 0 {
		optional = adapter.AttrAltPath | adapter.AttrMigration
	}
	return qp.Advance(adapter.RTS, attr, optional)
}

// Flush puts the queue pair in the error state, unless it is gone.
func (qp *QP) Flush() {
	if !qp.Scope.Closed() && qp.State() != adapter.Reset {
		_ = qp.Modify(&adapter.QPAttr{State: adapter.Error}, adapter.AttrState) // each other state allows it
	}
}

// Exponent returns the code of the shortest timeout that is at least d.
func Exponent(d time.Duration) (n uint8) {
	for n = 1; n < 31 && clock.Exponential(n).Duration() < d; n++ {
		continue
	}
	return n
}
