//go:build linux

package ucma

import (
	"github.com/softib/softib/internal/hang"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/supervisor"
)

// Channels are a host's open event channels. The methods are called with the fabric's lock.
type Channels struct{ *device }

// Openers returns the process that opened each channel.
func (c Channels) Openers() (list []*supervisor.Process) {
	for f := range c.files {
		list = append(list, f.process)
	}
	return list
}

// Describe adds the channels and IDs of a process to p.
func (c Channels) Describe(process *supervisor.Process, p *hang.Process) {
	for f, channel := range c.files {
		if f.process == process {
			p.CMFiles = append(p.CMFiles, channel)
		}
	}
	for _, e := range c.ids.slots {
		if e == nil || e.file.process != process {
			continue
		}
		id := hang.ID{Channel: c.files[e.file], Stage: stageOf(e.id), Local: e.id.Src.String(), Remote: e.id.Dst.String(), Unread: e.hidden}
		if len(e.groups) > 0 || len(e.events) > 0 && id.Stage != hang.Listening {
			id.Stage = hang.Pending
		}
		if conn := e.id.Conn; conn != nil && conn.Primary.Port != nil {
			id.QP, id.PeerQP, id.LID, id.PeerLID = conn.Local.QPN, conn.Remote.QPN, conn.Primary.SLID, conn.Primary.DLID
		}
		p.IDs = append(p.IDs, id)
	}
}

func stageOf(id *cma.ID) hang.Stage {
	switch conn := id.Conn; {
	case id.IsListening():
		return hang.Listening
	case id.IsIdle():
		return hang.New
	case id.IsBound():
		return hang.Bound
	case id.IsResolving():
		return hang.Pending
	case conn == nil && id.HasRoute():
		return hang.RouteResolved
	case conn == nil:
		return hang.AddrResolved
	case conn.AwaitsReply():
		return hang.Connecting
	case conn.AwaitsAccept():
		return hang.Unanswered
	case conn.IsEstablished():
		return hang.Established
	case conn.IsOver():
		return hang.Ended
	}
	return hang.Pending
}
