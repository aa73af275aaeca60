package iser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/verbs"
)

// depth is the most commands that the initiator takes credit for.
const depth = 64

const logoutWait = 500 * time.Millisecond

// A Login says where to log in, and as whom.
type Login struct {
	// Port and PKey are as in verbs.QPConfig.
	Port int
	PKey uint16
	// Portal is HOST:PORT.
	Portal            string
	Initiator, Target string
	// Instance tells an initiator's sessions apart. A login ends an older one with the same low 40 bits.
	Instance uint64
}

type session struct {
	*rcconn.Conn
	calls rcconn.Calls[pdu]
	// credits has a token for each unused command number before granted.
	credits   chan struct{}
	granted   uint32
	cmdSN     uint32
	expStatSN atomic.Uint32
}

// Dial logs in to a target.
func Dial(ctx context.Context, dev *verbs.Device, l Login) (_ scsi.Session, err error) {
	s := &session{credits: make(chan struct{}, depth)}
	s.Conn, err = rcconn.Dial(ctx, dev, "tcp", l.Portal, rcconn.Config{
		Port: l.Port, PKey: l.PKey, Receives: 2 * depth, Size: headerSize + maxData, Private: connectionData, Stamp: s.stamp,
	})
	if err != nil {
		return nil, err
	}
	go func() {
		for s.Err() == nil {
			if err := s.receive(); err != nil {
				_ = s.Fail(err) // each caller gets it
			}
		}
	}()
	if err := s.login(ctx, l); err != nil {
		s.Conn.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) login(ctx context.Context, l Login) error {
	const randomFormat = 0x80 << 56
	size := fmt.Sprint(maxData)
	offers := pairs{
		{"InitiatorName", l.Initiator}, {"TargetName", l.Target}, {"SessionType", "Normal"}, {"RDMAExtensions", "Yes"},
		{"HeaderDigest", "None"}, {"DataDigest", "None"}, {"InitialR2T", "Yes"}, {"ImmediateData", "No"},
		{"MaxBurstLength", fmt.Sprint(scsi.MaxTransfer)}, {"InitiatorRecvDataSegmentLength", size}, {"TargetRecvDataSegmentLength", size},
	}
	assisted := false
	for range maxLoginPDUs {
		p := newPDU(opLogin|immediate, flagTransit|stageOperational<<stageShift|stageFullFeature, offers.bytes())
		p.setAddress(randomFormat | l.Instance&(1<<40-1)<<16)
		r, err := s.call(ctx, p)
		switch {
		case err != nil:
			return err
		case r.get(loginStatus)>>16 != 0:
			return fmt.Errorf("the iSCSI login to %s is rejected: %w", l.Target, refusal(r.get(loginStatus)>>16))
		}
		assisted = assisted || parsePairs(r.data()).get("RDMAExtensions") == "Yes"
		switch done := r.flags()&flagTransit != 0 && r.flags()&stageMask == stageFullFeature; {
		case done && assisted:
			return nil
		case done:
			return errors.New("the target does not agree to iSER")
		}
		offers = nil
	}
	return errors.New("the iSCSI login does not end")
}

// Close logs out, if the target answers soon.
func (s *session) Close() {
	defer time.AfterFunc(logoutWait, s.Conn.Close).Stop()
	_, _ = s.call(context.Background(), newPDU(opLogout|immediate, flagFinal|closeSession, nil)) // the session ends either way
	s.Conn.Close()
}

func (s *session) stamp(message []byte) {
	p := pdu(message)
	p.set(cmdSN, s.cmdSN)
	p.set(expStatSN, s.expStatSN.Load())
	if !p.isImmediate() {
		s.cmdSN++
	}
}

// endingEvents ask for a logout, announce that the connection or the session is dropped, or ask for
// a new negotiation, which a logout also answers.
var endingEvents = []uint32{1, 2, 3, 4}

func (s *session) receive() error {
	p, err := receivePDU(s.Conn)
	if err != nil {
		return err
	}
	ping := p.opcode() == opNopOut+opAnswer && p.get(taskTag) == noTag
	if !ping {
		s.expStatSN.Store(p.get(statSN) + 1)
	}
	for ; !before(p.get(maxCmdSN), s.granted) && len(s.credits) < cap(s.credits); s.granted++ {
		s.credits <- struct{}{}
	}
	switch {
	case ping && p.get(otherTag) != noTag:
		pong := newPDU(opNopOut|immediate, flagFinal, nil)
		pong.setAddress(p.address())
		pong.set(taskTag, noTag)
		pong.set(otherTag, p.get(otherTag))
		return s.Send(pong)
	case p.opcode() == opAsync && slices.Contains(endingEvents, p.get(asyncEvent)>>24):
		go s.Close() // it needs this goroutine for its answer
	case ping, p.opcode() == opAsync:
		return nil
	case !s.calls.Finish(p.get(taskTag), slices.Clone(p)):
		return fmt.Errorf("the target sent a PDU with opcode %#02x that answers no request", p.opcode())
	}
	return nil
}

func (s *session) call(ctx context.Context, p pdu) (pdu, error) {
	if !p.isImmediate() {
		if _, err := rcconn.Await(ctx, s.Conn, s.credits); err != nil {
			return nil, err
		}
	}
	tag, answer := s.calls.Begin()
	p.set(taskTag, tag)
	_ = s.Send(p) // Await reports a failure, unless the answer came first
	r, err := rcconn.Await(ctx, s.Conn, answer)
	if err == nil && r.opcode() != p.opcode()+opAnswer {
		return nil, s.Fail(fmt.Errorf("the target answered opcode %#02x with %#02x", p.opcode(), r.opcode()))
	}
	return r, err
}

func (s *session) Execute(ctx context.Context, c *scsi.Command) (scsi.Result, error) {
	data, direction, which := c.In, byte(flagRead), byte(hasReadTag)
	if len(c.Out) > 0 {
		data, direction, which = c.Out, flagWrite, hasWriteTag
	} else if len(data) == 0 {
		direction, which = 0, 0
	}
	memory, err := s.Expose(data, direction == flagRead)
	if err != nil {
		return scsi.Result{}, err
	}
	defer memory.Withdraw()
	attribute := byte(attributeSimple)
	if c.Ordered {
		attribute = attributeOrdered
	}
	p := newPDU(opCommand, flagFinal|direction|attribute, nil)
	p.setAddress(c.LUN.Address())
	p.setBuffer(which, memory.Segment)
	copy(p.cdb(), c.CDB[:])
	r, err := s.call(ctx, p)
	if err != nil {
		return scsi.Result{}, err
	}
	if code := r.outcome()[0]; code != 0 {
		return scsi.Result{}, s.Fail(fmt.Errorf("the target failed a command with response %#02x", code))
	}
	return scsi.Result{
		Status: scsi.Status(r.outcome()[1]), Sense: scsi.ParseSense(r.data()[min(2, r.dataLength()):]),
		Length: scsi.LengthFrom(len(data), r.flags()&flagUnderflow != 0, r.flags()&flagOverflow != 0, r.get(residualCount)),
	}, nil
}

func (s *session) ResetUnit(ctx context.Context, lun scsi.LUN) error {
	p := newPDU(opManagement|immediate, flagFinal|functionResetUnit, nil)
	p.setAddress(lun.Address())
	p.set(otherTag, noTag)
	r, err := s.call(ctx, p)
	if err == nil && r.outcome()[0] != 0 {
		return fmt.Errorf("the reset failed with response %d", r.outcome()[0])
	}
	return err
}
