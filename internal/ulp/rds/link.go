package rds

import (
	"errors"
	"time"

	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/verbs"
)

const (
	// fragments is the number of buffers in each direction.
	fragments  = 128
	bufferSize = headerSize + fragmentSize
	// maxMoving bounds the RDMA operations under way.
	maxMoving = 16
	// ackTimeout makes a dead link show within two seconds or so.
	ackTimeout = 250 * time.Millisecond

	// The IDs of work requests. That of a receive is its buffer's number.
	idSend = fragments
	idRDMA = fragments + 1
)

// A link is one RC connection to a peer.
type link struct {
	cq     *verbs.CQ
	qp     *verbs.QP
	memory *verbs.MR // the receive buffers, and then the send buffers

	// What is ready to be posted.
	sends    []verbs.SendWR
	receives []verbs.RecvWR

	sent    uint64 // fragments. They complete in order, so their buffers form a ring.
	sending int
	moving  []*message
	// credits are the receives that the peer has for us, and owed those that we have not told it of.
	credits int64
	owed    uint8
	// current has been sent up to offset. started is how much of the peer's queue has been begun.
	current         *message
	offset, started int

	// partial is the message being received, which has filled bytes so far, and first its header.
	partial Payload
	filled  int
	first   header
	broken  bool
}

func (l *link) open(pd *verbs.PD, completed func(closed bool)) (err error) {
	if l.cq, err = pd.Device().CreateCQ(2*fragments + maxMoving); err != nil {
		return err
	}
	host.Inside(l.cq).Watch = completed
	if l.memory, err = pd.Register(make([]byte, 2*fragments*bufferSize), verbs.LocalWrite); err != nil {
		return err
	}
	l.qp, err = pd.CreateQP(verbs.QPConfig{SendCQ: l.cq, MaxSend: fragments + maxMoving, MaxRecv: fragments, Timeout: ackTimeout})
	if err != nil {
		return err
	}
	for i := range fragments {
		l.receives = append(l.receives, l.receiveRequest(i))
	}
	return l.flush()
}

// close has nobody to report to, and nothing else uses what it closes.
func (l *link) close() {
	if l.qp != nil {
		_ = l.qp.Close()
	}
	if l.memory != nil {
		_ = l.memory.Close()
	}
	if l.cq != nil {
		_ = l.cq.Close()
	}
}

func (l *link) buffer(i int) []byte { return l.memory.Bytes()[i*bufferSize:][:bufferSize] }

func (l *link) receiveRequest(i int) verbs.RecvWR {
	return verbs.RecvWR{ID: uint64(i), Local: l.memory.SGE(i*bufferSize, bufferSize)}
}

// addFragment readies the next fragment of the current message.
func (l *link) addFragment(ack uint64) {
	m, flags := l.current, verbs.Flags(0)
	if m.op != nil && l.offset == 0 {
		// The fence keeps the message behind the data of a read.
		l.sends, l.moving, flags = append(l.sends, m.request), append(l.moving, m), verbs.Fence
	}
	m.ack = ack
	if l.offset += l.add(m.header, m.Bytes[l.offset:], flags); l.offset == len(m.Bytes) {
		l.current, l.offset = nil, 0
	}
}

// add readies one fragment, and returns how much of data it holds.
func (l *link) add(h header, data []byte, flags verbs.Flags) int {
	i := fragments + int(l.sent%fragments)
	h.credits, l.owed = l.owed, 0
	h.put(l.buffer(i))
	n := copy(l.buffer(i)[headerSize:], data)
	if n == len(data) {
		flags |= verbs.Solicited // Linux waits only for the last fragment of a message
	}
	l.sends = append(l.sends, verbs.SendWR{ID: idSend, Flags: flags, Local: l.memory.SGE(i*bufferSize, headerSize+n)})
	l.sent, l.sending, l.credits = l.sent+1, l.sending+1, l.credits-1
	return n
}

// flush posts what is ready.
func (l *link) flush() (err error) {
	if len(l.receives) > 0 {
		err = l.qp.PostRecv(l.receives...)
	}
	if len(l.sends) > 0 {
		err = errors.Join(err, l.qp.PostSend(l.sends...))
	}
	l.receives, l.sends = l.receives[:0], l.sends[:0]
	return err
}
