package verbs

import (
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/host"
)

// An MWType says who can use a memory window, and how its binding ends.
type MWType uint8

// The types of window.
const (
	// MWType1 serves every queue pair of its PD. Binding it again replaces the binding, and
	// binding it to no memory ends it.
	MWType1 MWType = 1
	// MWType2 serves only the queue pair that bound it, until a LocalInvalidate or a peer's
	// SendInvalidate. Only then can it be bound again.
	MWType2 MWType = 2
)

// An MW is a memory window. It lends a peer part of a region, under a key that can be taken back.
type MW struct {
	pd    *PD
	key   uint32 // of the latest bind that was posted
	scope host.Scope
}

// AllocMW returns a window that is not bound.
func (pd *PD) AllocMW(t MWType) (*MW, error) {
	mw := &MW{pd: pd}
	return made(mw, pd.device.within(&pd.scope, func() error {
		window, err := pd.inner.AllocWindow(adapter.WindowType(t))
		if err == nil {
			mw.key = window.Key()
			mw.scope.Open(&pd.scope, window.Dealloc)
		}
		return err
	}))
}

// Close ends the window, and its binding.
func (mw *MW) Close() error { return mw.pd.device.close(&mw.scope) }

// A BindWR is a request to bind a window. ID and Flags are as in SendWR.
type BindWR struct {
	ID    uint64
	Flags Flags
	MW    *MW
	// Local is the memory to lend. Its region needs MWBind, and LocalWrite if the peer may write.
	Local SGE
	// Access is the peer's rights, which need not be the region's.
	Access Access
}

// PostBind queues a bind on the send queue of an RC or UC queue pair. It returns the place of the
// window's first byte, which a later request of the same queue may pass to the peer. Each bind has
// a new key, until they repeat after 256. One that cannot be done completes as MWBindError.
func (qp *QP) PostBind(r BindWR) (window Remote, err error) {
	err = qp.pd.device.within(&qp.inner.Scope, func() error {
		if err := qp.checkRoom(1); err != nil {
			return err
		}
		if err := qp.checkBind(&r); err != nil {
			return err
		}
		const keyByte = 0xFF
		mw := r.MW
		mw.key = mw.key&^keyByte | (mw.key+1)&keyByte
		window = Remote{Addr: r.Local.Addr, Key: mw.key}
		wr := qp.sends.push()
		(&SendWR{ID: r.ID, Op: Bind, Flags: r.Flags}).copyTo(wr)
		wr.Bind = adapter.Bind{
			WindowKey: mw.key, NewKey: mw.key, RegionKey: r.Local.Key,
			Addr: r.Local.Addr, Len: uint64(r.Local.Length), Access: adapter.Access(r.Access),
		}
		qp.inner.Doorbell()
		return nil
	})
	return window, err
}

func (qp *QP) checkBind(r *BindWR) error {
	switch {
	case r.MW == nil || r.MW.pd != qp.pd:
		return errors.New("a bind needs an MW of the queue pair's PD")
	case r.MW.scope.Closed():
		return ErrClosed
	case r.Access&^remoteAccess != 0:
		return fmt.Errorf("a window has only remote rights, not %#x", uint32(r.Access&^remoteAccess))
	}
	return nil
}
