//go:build linux

package ucma

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// An event waits in its endpoint's file for the program to take it.
type event struct {
	abi.UcmaEventResp
	owner   *endpoint // nil once withdrawn
	request *endpoint // of a connection request
	group   *group
}

func (e *endpoint) post(ev *event) {
	f := e.file
	ev.owner, e.events, f.queue = e, append(e.events, ev), append(f.queue, ev)
	f.unread++
	if f.waiting++; f.waiting == 1 {
		f.descriptor.SetReady(true)
	}
}

// withdraw takes an event back from its endpoint. The file's queue skips it later.
func (ev *event) withdraw() {
	e, f := ev.owner, ev.owner.file
	if e.events[0] == ev {
		e.events = e.events[1:]
	} else {
		e.events = slices.DeleteFunc(e.events, func(other *event) bool { return other == ev })
	}
	ev.owner = nil
	f.unread--
	const slack = 64
	switch f.waiting--; {
	case f.waiting == 0:
		f.queue = nil
		f.descriptor.SetReady(false)
	case len(f.queue) > 2*f.waiting+slack:
		f.queue = slices.DeleteFunc(f.queue, func(other *event) bool { return other.owner == nil })
	}
}

func (f *file) getEvent(r *request, to *uint64) error {
	if f.waiting == 0 {
		return supervisor.ErrWait
	}
	for f.queue[0].owner == nil {
		f.queue = f.queue[1:]
	}
	ev := f.queue[0]
	if err := respond(r, *to, &ev.UcmaEventResp); err != nil {
		return err
	}
	ev.owner.reported++
	if ev.request != nil {
		ev.owner.backlog++
		ev.request.hidden = false
	}
	if ev.group != nil {
		ev.group.reported++
	}
	ev.withdraw()
	return nil
}

// writeEvent queues an event of the program's own making.
func (f *file) writeEvent(_ *request, cmd *abi.UcmaWriteCMEvent) error {
	if cmd.Event != abi.RDMA_CM_EVENT_USER && cmd.Event != abi.RDMA_CM_EVENT_INTERNAL {
		return unix.EINVAL
	}
	return f.with(cmd.ID, func(e *endpoint) error {
		if f.unread >= maxEvents {
			return unix.ENOMEM
		}
		ev := &event{UcmaEventResp: abi.UcmaEventResp{UID: e.uid, ID: e.handle, Event: cmd.Event, Status: int32(cmd.Status)}}
		copy(ev.Param[:], cmd.Arg[:])
		e.post(ev)
		return nil
	})
}

// onEvent translates an event. Until a request is accepted the program has no name for it,
// so its events are dropped, and the accept then fails. So are those of a program that takes none.
func (e *endpoint) onEvent(from cma.Event) {
	if from.Kind == cma.Alternate {
		_ = e.id.Conn.AnswerAlternate(mad.APRUnsupported) // rdma_cm has no way to load one
		return
	}
	e.noteAnswer(&from)
	if e.uid == 0 || len(e.events) > maxBacklog {
		if from.Request != nil {
			from.Request.Close()
		}
		return
	}
	ev := &event{UcmaEventResp: abi.UcmaEventResp{UID: e.uid, ID: e.handle, Event: uint32(from.Kind), Status: status(from.Err)}}
	about := e.id
	switch {
	case from.Kind == cma.ConnectRequest:
		if ev.request = e.admit(from.Request); ev.request == nil {
			return
		}
		ev.ID, about = ev.request.handle, from.Request
	case from.Kind == cma.Rejected:
		ev.Status = int32(from.Cause.Reason)
	case from.Cause.Kind == ibcm.Resolved:
		ev.Status = int32(from.Cause.Status)
	}
	if about.Datagram {
		copy(ev.Param[:], abi.Bytes(datagramParam(about, &from)))
	} else {
		copy(ev.Param[:], abi.Bytes(connParam(about, &from)))
	}
	e.post(ev)
}

// admit makes the endpoint for a request to a listener, or returns nil. As in Linux, a peer that
// finds the backlog full is not told, and tries again; only a datagram lookup is refused.
func (e *endpoint) admit(id *cma.ID) *endpoint {
	if e.backlog > 0 {
		if child := e.file.adopt(id, 0); child != nil {
			e.backlog--
			child.hidden = true
			return child
		}
	}
	id.Conn.Ignore()
	id.Close()
	return nil
}

func status(err error) int32 {
	number := unix.EINVAL
	if err == nil {
		return 0
	}
	errors.As(err, &number)
	return -int32(number)
}

func connParam(id *cma.ID, from *cma.Event) *abi.UcmaConnParam {
	var p abi.UcmaConnParam
	if c := id.Conn; from.Kind == cma.ConnectRequest || from.Kind == cma.ConnectResponse {
		p = abi.UcmaConnParam{
			QPNum: uint32(c.Remote.QPN), SRQ: flag(c.Remote.SRQ), FlowControl: flag(c.Remote.FlowControl),
			ResponderResources: c.Local.ResponderResources, InitiatorDepth: c.Local.InitiatorDepth,
			RetryCount: c.Remote.RetryCount, RNRRetryCount: c.Remote.RNRRetryCount,
		}
	}
	p.PrivateDataLen = uint8(copy(p.PrivateData[:], from.Private))
	return &p
}

func datagramParam(id *cma.ID, from *cma.Event) *abi.UcmaUDParam {
	var p abi.UcmaUDParam
	if from.Kind == cma.Established {
		p = abi.UcmaUDParam{QPNum: uint32(id.Conn.Remote.QPN), QKey: id.Conn.Remote.QKey, AHAttr: ahAttr(&id.Route)}
	}
	p.PrivateDataLen = uint8(copy(p.PrivateData[:], from.Private))
	return &p
}

func flag(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}
