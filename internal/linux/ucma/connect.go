//go:build linux

package ucma

import (
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/linux/abi"
)

// maxBacklog is far above Linux's 1,024, because here a client can ask faster than a server answers.
const maxBacklog = 1 << 16

func (f *file) listen(r *request, cmd *abi.UcmaIDValue) error {
	return f.with(cmd.ID, func(e *endpoint) error {
		if err := e.id.Listen(); err != nil {
			return err
		}
		if e.backlog = int(cmd.Value); e.backlog == 0 || e.backlog > maxBacklog {
			e.backlog = maxBacklog
		}
		e.noteListener(r)
		return nil
	})
}

func end(p *abi.UcmaConnParam) ibcm.End {
	return ibcm.End{
		QPN: wire.QPN(p.QPNum) & wire.MulticastQPN, QKey: p.QKey, Private: p.PrivateData[:p.PrivateDataLen],
		ResponderResources: p.ResponderResources, InitiatorDepth: p.InitiatorDepth,
		RetryCount: p.RetryCount, RNRRetryCount: p.RNRRetryCount, FlowControl: p.FlowControl != 0, SRQ: p.SRQ != 0,
	}
}

func (f *file) connect(r *request, cmd *abi.UcmaConnect) error {
	if cmd.Param.Valid == 0 {
		return unix.EINVAL
	}
	return f.with(cmd.ID, func(e *endpoint) error {
		err := e.id.Connect(end(&cmd.Param))
		if err == nil {
			e.connected = r.stack
		}
		return err
	})
}

// accept sends a REP or, without parameters, an RTU.
func (f *file) accept(r *request, cmd *abi.UcmaAccept) error {
	return f.with(cmd.ID, func(e *endpoint) error {
		if cmd.Param.Valid == 0 {
			return e.id.Establish()
		}
		local := end(&cmd.Param)
		if !e.id.Src.Native {
			local.QKey = 0
		}
		if local.QKey == 0 && e.id.Conn != nil && r.lacksQKey(e.id) {
			return nil
		}
		err := e.id.Accept(local)
		if err == nil {
			e.uid = cmd.UID
		}
		return err
	})
}

func (f *file) reject(_ *request, cmd *abi.UcmaReject) error {
	reason := mad.RejectReason(cmd.Reason)
	if reason == 0 {
		reason = mad.RejectByConsumer
	}
	if reason != mad.RejectByConsumer && reason != mad.RejectVendorOption {
		return unix.EINVAL
	}
	return f.with(cmd.ID, func(e *endpoint) error { return e.id.Reject(reason, cmd.PrivateData[:cmd.PrivateDataLen]) })
}

func (f *file) disconnect(_ *request, handle *uint32) error {
	return f.with(*handle, func(e *endpoint) error { return e.id.Disconnect() })
}

func (f *file) notify(_ *request, cmd *abi.UcmaIDValue) error {
	const eventCommEstablished = 4
	return f.with(cmd.ID, func(e *endpoint) error {
		switch {
		case cmd.Value != eventCommEstablished:
			return unix.EINVAL
		case e.id.Conn != nil && e.id.Conn.IsEstablished():
			return unix.EISCONN
		}
		return e.id.Confirm()
	})
}
