//go:build linux

package ucma

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/abi"
)

// The values of enum ibv_qp_state, ibv_qp_attr_mask and ibv_access_flags that we give.
const (
	stateInit, stateRTR, stateRTS = 1, 2, 3

	maskState       = 1 << 0
	maskAccess      = 1 << 3
	maskPKeyAndPort = 1<<4 | 1<<5
	maskQKey        = 1 << 6
	maskPeer        = 1<<7 | 1<<8 | 1<<12 | 1<<20  // address, MTU, receive PSN, remote queue pair
	maskRequester   = 1<<9 | 1<<10 | 1<<11 | 1<<13 // timeout, both retry counts, initiator depth
	maskResponder   = 1<<15 | 1<<17                // RNR timer, responder resources
	maskSendPSN     = 1 << 16

	accessWrite     = 1 << 1
	accessResponder = 1<<2 | 1<<3 | 1<<8 | 1<<9 // read, atomic, and both kinds of flush
)

func (f *file) initQPAttr(r *request, cmd *abi.UcmaQuery) error {
	return f.with(cmd.ID, func(e *endpoint) error {
		if e.id.Route.Port == nil {
			return unix.EINVAL
		}
		if r.lacksQKey(e.id) {
			return nil
		}
		attr := abi.UcmaQPAttr{Mask: maskState, State: cmd.Option}
		var err error
		switch c := e.id.Conn; {
		case c == nil || e.id.Datagram || attr.State == stateInit:
			err = initAttr(&attr, e.id)
		case c.Remote.QPN == 0 && c.Remote.PSN == 0: // the peer has not spoken
			err = unix.EINVAL
		case attr.State == stateRTR:
			receiveAttr(&attr, c)
		case attr.State == stateRTS:
			sendAttr(&attr, c, e.ackTimeout)
		default:
			err = unix.EINVAL
		}
		if err != nil {
			return err
		}
		return respond(r, cmd.Response, &attr)
	})
}

func initAttr(a *abi.UcmaQPAttr, id *cma.ID) (err error) {
	if a.PKeyIndex, err = id.Route.PKeyIndex(); err != nil {
		return errors.Join(err, unix.ENOENT)
	}
	a.Mask, a.PortNum = a.Mask|maskPKeyAndPort, uint8(id.Route.Port.Number)
	if id.Datagram {
		a.Mask, a.QKey = a.Mask|maskQKey, id.QKey
		return nil
	}
	a.Mask |= maskAccess
	if id.Conn != nil {
		if a.AccessFlags = accessWrite; id.Conn.Local.ResponderResources > 0 {
			a.AccessFlags |= accessResponder
		}
	}
	return nil
}

func receiveAttr(a *abi.UcmaQPAttr, c *ibcm.Conn) {
	a.Mask |= maskPeer
	a.AHAttr, a.PathMTU, a.DestQPNum, a.RQPSN = ahAttr(&c.Primary), uint32(c.Primary.MTU), uint32(c.Remote.QPN), uint32(c.Local.PSN)
	if c.Transport != mad.TransportUC {
		a.Mask, a.MaxDestRdAtomic = a.Mask|maskResponder, c.Local.ResponderResources
	}
}

func sendAttr(a *abi.UcmaQPAttr, c *ibcm.Conn, ackTimeout *uint8) {
	a.Mask, a.SQPSN = a.Mask|maskSendPSN, uint32(c.Remote.PSN)
	if c.Transport != mad.TransportUC {
		a.Mask |= maskRequester
		a.Timeout, a.RetryCnt, a.RNRRetry, a.MaxRdAtomic = c.Primary.AckTimeout(), c.Local.RetryCount, c.Remote.RNRRetryCount, c.Local.InitiatorDepth
		if ackTimeout != nil {
			a.Timeout = *ackTimeout
		}
	}
}

func ahAttr(r *ibcm.Route) abi.UverbsAHAttr {
	a := r.Address()
	return abi.UverbsAHAttr{
		DLID: uint16(a.DLID), SL: uint8(a.SL), SrcPathBits: a.PathBits, StaticRate: a.StaticRate,
		IsGlobal: flag(a.Global), PortNum: uint8(r.Port.Number),
		GRH: abi.UverbsGlobalRoute{DGID: a.DGID, FlowLabel: a.FlowLabel, SGIDIndex: a.SGIDIndex, HopLimit: a.HopLimit, TrafficClass: a.TrafficClass},
	}
}

// lacksQKey reports whether the command must wait for the Q_Key of IPoIB's space, and run again.
// Linux has it at hand, from its own IPoIB interface.
func (r *request) lacksQKey(id *cma.ID) bool {
	if id.QKey != 0 || r.retried {
		return false
	}
	found := make(chan error, 1)
	id.FindQKey(func(err error) { found <- err })
	r.retryAfter = found
	return true
}
