package hang

import (
	"cmp"
	"fmt"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
)

// A Snapshot is the state of the programs and QPs in one part of a fabric, or in all.
type Snapshot struct {
	Processes []*Process
	// QPs are those that are not among a process's, such as IPoIB's.
	QPs []QP
}

// A File identifies an open file by its device and inode.
type File [2]uint64

// A Process is a program that has a device open.
type Process struct {
	// Node is the host's first adapter.
	Host, Node string
	PID        int
	Name       string
	// Threads is empty if the process is busy: it has sent, received or polled while it was watched.
	Threads []Thread
	CQs     []CQ
	QPs     []QP
	IDs     []ID
	// AsyncFiles give asynchronous events, and CMFiles are rdma_cm's event channels.
	AsyncFiles, CMFiles []File
}

func (p *Process) String() string { return fmt.Sprintf("process %d (%s)", p.PID, p.Name) }

// Activity returns a number that changes whenever the process gets anything done with its queues or connections.
func (p *Process) Activity() (sum uint64) {
	for i := range p.CQs {
		sum += p.CQs[i].Completed<<32 + uint64(p.CQs[i].Unpolled)
	}
	for i := range p.QPs {
		q := &p.QPs[i]
		sum += uint64(q.Number)<<8 + uint64(q.State) + uint64(q.UnackedPSN) + uint64(q.RecvPSN) + uint64(q.Receives)<<16
	}
	for i := range p.IDs {
		sum += uint64(p.IDs[i].Stage+1) << 24
	}
	return sum
}

// A Doing is what a thread does, as far as the kernel can tell.
type Doing uint8

// What a thread can do.
const (
	// Running includes yielding the processor.
	Running Doing = iota
	// Reading is a wait for some of the thread's Files.
	Reading
	// Locked is a wait on a futex: for a mutex, a condition or another thread.
	Locked
	// Napping is a sleep for some time, and Sleeping any other call that blocks.
	Napping
	Sleeping
	// Stopped is by a signal or a debugger.
	Stopped
)

// A Thread is one thread of a process.
type Thread struct {
	ID    int
	Doing Doing
	Files []File
	// Writing is set if it waits in a write, which is how rdma_cm is asked for an event, or for anything else.
	Writing bool
	// Endless is set if its wait has no timeout, and it has not woken while it was watched.
	Endless bool
	// Switches counts the times that it has given up the processor.
	Switches uint64
	// Frames is its call stack, if that matters. Stack is the same, for a finding in the thread's own part.
	Frames []finding.Frame
	Stack  *finding.Stack `json:"-"`
}

// A CQ is a completion queue.
type CQ struct {
	Adapter string
	Handle  uint32
	// Channel is zero if it has none.
	Channel File
	// Completed counts its completions so far, and Events the events that it has caused.
	Completed            uint64
	Events               uint32
	Unpolled             int
	Armed, SolicitedOnly bool
	// Changing is set while moderation holds an event back, or a doorbell has yet to be acted on.
	Changing bool
	// XRCReceives counts the requests in the XRC SRQs that complete on it.
	XRCReceives int
}

// A QP is a queue pair.
type QP struct {
	adapter.Progress
	Host   string
	Number wire.QPN
	Type   adapter.QPType
	State  adapter.State
	// Ports has the one that it uses. In the reset state it may yet take any of its adapter's.
	Ports []Port
	// PeerLID is 0 unless the QP is connected. PeerGID is set only if the peer is in another subnet.
	PeerLID wire.LID
	PeerGID wire.GID
	PeerQP  wire.QPN
	// NoTimeout and EndlessRNR say that a request never fails for want of an ACK, and of a receive request.
	NoTimeout, EndlessRNR bool
	// SendCQ and RecvCQ are indexes in its process's CQs.
	SendCQ, RecvCQ int
}

// A Port is an adapter's port, which has 2^LMC LIDs.
type Port struct {
	// Name is such as "node1/softib0:1".
	Name string
	GID  wire.GID
	LID  wire.LID
	LMC  uint8
}

// Describe returns the state of a QP, but for its CQs. It needs the fabric's lock.
func Describe(a *adapter.Adapter, qp *adapter.QP) QP {
	const forEver = 7
	attr := qp.Query()
	q := QP{
		Progress: qp.Progress(), Host: cmp.Or(a.Info.Host, a.Info.Name), Number: qp.Number(), Type: qp.Type(), State: qp.State(),
		NoTimeout: attr.Path.Timeout == 0, EndlessRNR: attr.RNRRetry == forEver,
	}
	for _, p := range a.Ports[1:] {
		if trunk := p.Trunk(); attr.Path.Port == 0 || attr.Path.Port == p.Number {
			q.Ports = append(q.Ports, Port{fmt.Sprintf("%s:%d", trunk.Node.Info.Name, trunk.Number), p.GID(0), trunk.LID, trunk.LMC})
		}
	}
	if qp.HasPeer() {
		q.PeerLID, q.PeerQP = attr.Path.DLID, attr.DestQP
		if attr.Path.Global && attr.Path.DGID.Prefix() != q.Ports[0].GID.Prefix() {
			q.PeerGID = attr.Path.DGID
		}
	}
	return q
}

func (q *QP) String() string { return fmt.Sprintf("QP %#x", uint32(q.Number)) }

// A Stage is how far an rdma_cm_id has come.
type Stage uint8

// The stages.
const (
	// New, Bound, AddrResolved, RouteResolved and Ended are at rest until the program takes a step.
	New Stage = iota
	Bound
	AddrResolved
	RouteResolved
	Ended
	// Unanswered is a request that the program has been given, and has not accepted or rejected.
	Unanswered
	Listening
	Connecting
	Established
	// Pending is any other step that ends in an event by itself.
	Pending
)

// An ID is an rdma_cm_id.
type ID struct {
	Channel File
	Stage   Stage
	// Local and Remote are addresses with ports. PeerLID and PeerQP are set once there is a connection or a request for one.
	Local, Remote string
	QP, PeerQP    wire.QPN
	LID, PeerLID  wire.LID
	// Unread is set for a request whose event the program has not taken.
	Unread bool
}
