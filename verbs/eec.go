package verbs

import (
	"cmp"
	"errors"
	"time"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/host"
)

// EECConfig describes an end-to-end context. Its fields are as in QPConfig, where an RD
// queue pair has no use for them but Domain.
type EECConfig struct {
	Domain              uint32
	Port                int
	PKey                uint16
	MTU                 int
	Timeout             time.Duration
	Retries, RNRRetries int
}

// An EEC is an end-to-end context: a reliable connection to one other adapter, which the RD queue
// pairs of a domain share, one message at a time. A request that fails stops only its own queue
// pair from sending, but RetryExceeded ends the context too.
type EEC struct {
	device   *Device
	inner    *adapter.EEC
	settings host.Settings
	firstPSN wire.PSN
	scope    host.Scope
}

// CreateEEC returns a context that is not connected yet.
func (d *Device) CreateEEC(c EECConfig) (*EEC, error) {
	e := &EEC{device: d}
	config := QPConfig{Port: c.Port, PKey: c.PKey, MTU: c.MTU, Timeout: c.Timeout, Retries: c.Retries, RNRRetries: c.RNRRetries}
	return made(e, d.within(&d.at.Scope, func() (err error) {
		if e.settings, err = config.transport(d); err != nil {
			return err
		}
		if e.inner, err = d.at.Adapter.CreateEEC(c.Domain); err == nil {
			e.firstPSN = wire.PSN(d.fabric.Rand.Uint32()) & wire.PSNMask
			e.scope.Open(&d.at.Scope, e.inner.Destroy)
		}
		return err
	}))
}

// Close ends the context. The requests that need it fail.
func (e *EEC) Close() error { return e.device.close(&e.scope) }

// Endpoint returns the context's own end, with its number as the QPN.
func (e *EEC) Endpoint() (end Endpoint) {
	e.device.fabric.Do(func() {
		lid := e.device.at.Adapter.Ports[e.settings.Port].LID
		end = Endpoint{LID: uint16(lid), QPN: e.inner.Number(), PSN: uint32(e.firstPSN), MTU: e.device.mtu(&e.settings).Bytes()}
	})
	return end
}

// Connect makes the context ready to talk to a peer's. It sends nothing.
func (e *EEC) Connect(peer Endpoint) error {
	return e.device.within(&e.scope, func() error {
		if e.inner.Query().State != adapter.Reset {
			return errors.New("the EEC has been connected before")
		}
		s := &e.settings
		path, err := e.device.localPath(s)
		if err != nil {
			return err
		}
		path.DLID, path.SL, path.Timeout = wire.LID(peer.LID), wire.SL(peer.SL), cmp.Or(s.Timeout, defaultTimeout)
		attr := adapter.QPAttr{
			Path: path, MTU: min(e.device.mtu(s), wire.MTUOf(peer.MTU)), DestQP: wire.QPN(peer.QPN),
			SendPSN: e.firstPSN, RecvPSN: wire.PSN(peer.PSN), MaxReads: 1, MaxDestReads: 1,
			RetryCount: s.Retries, RNRRetry: s.RNRRetries,
		}
		if err := e.inner.Advance(adapter.RTS, attr); err != nil {
			return errors.Join(err, e.inner.Modify(&adapter.QPAttr{}, adapter.AttrState))
		}
		return nil
	})
}
