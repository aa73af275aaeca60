package iser

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/verbs"
)

const (
	// window is how many commands an initiator may have under way, and maxUnexpected how many immediate ones more.
	window, maxUnexpected = 128, 16
)

type target struct {
	name     string
	admit    func(scsi.Initiator) (scsi.Nexus, error)
	logins   rcconn.Logins
	sessions atomic.Uint32
}

// Serve offers a target at each address of dev's host.
func Serve(dev *verbs.Device, name string, login func(scsi.Initiator) (scsi.Nexus, error)) (*rcconn.Server, error) {
	t := &target{name: name, admit: login}
	return rcconn.Serve(dev, "tcp", fmt.Sprintf(":%d", Port), "iSER", t.serve)
}

// A connection is the target's side of a session. That of a discovery session has no nexus.
type connection struct {
	*target
	*rcconn.Conn
	who   scsi.Initiator
	queue scsi.Queue
	// expected and last are the ends of the command window.
	expected, last atomic.Uint32
	statSN         uint32

	// The login sets the rest. peerData is the longest data segment that the initiator takes.
	own                *rcconn.Login
	id                 uint16
	peerData           int
	assisted, helloDue bool
}

func (t *target) serve(r *rcconn.Request) (err error) {
	c := &connection{target: t, peerData: maxData, who: scsi.Initiator{Port: uint64(r.Peer.GID.GUID()), Node: uint64(r.Peer.Node), PKey: uint16(r.Peer.PKey.Base())}}
	c.Conn, err = r.Accept(rcconn.Config{Receives: window + maxUnexpected, Size: headerSize + maxData, Private: connectionData, Stamp: c.stamp})
	if err != nil {
		return err
	}
	if err = c.login(); c.own != nil {
		defer c.own.Leave()
	}
	if err != nil {
		return fmt.Errorf("login: %w", err)
	}
	defer c.queue.Close()
	for {
		b, err := c.Receive()
		if err == nil {
			err = c.handle(b)
		}
		if err != nil {
			return c.Fail(err)
		}
	}
}

func (c *connection) stamp(message []byte) {
	if p := pdu(message); p[0] == kindControl {
		p.set(statSN, c.statSN)
		p.set(expCmdSN, c.expected.Load())
		p.set(maxCmdSN, c.last.Load())
		c.statSN++
	}
}

func (c *connection) retire(t *scsi.Task) {
	if !t.Uncounted {
		c.last.Add(1)
	}
}

// hello answers the message with which an initiator may open, and states how many reads we make at once.
func (c *connection) hello(b []byte) error {
	const version, rejects = 10, 0x01
	if c.helloDue = false; len(b) != iserSize {
		return fmt.Errorf("a Hello has %d bytes", len(b))
	}
	reply := []byte{kindHelloReply, version<<4 | version, 0, byte(min(be.Uint16(b[2:]), host.Reads)), iserSize - 1: 0}
	if newest, oldest := b[1]>>4, b[1]&0xf; newest < version || oldest > version {
		reply[0] |= rejects
		return errors.Join(fmt.Errorf("the initiator has versions %d to %d of iSER, and not %d", oldest, newest, version), c.Send(reply))
	}
	return c.Send(reply)
}

func (c *connection) handle(b []byte) error {
	if len(b) > 0 && b[0]&kindMask == kindHello {
		return c.hello(b)
	}
	if c.helloDue {
		return errors.New("the Hello that the login promised is missing")
	}
	p, err := parsePDU(b)
	if err != nil {
		return err
	}
	op, normal := p.opcode(), c.queue.Nexus != nil
	if op == opLogin || op > opText && op != opLogout || !normal && (op == opCommand || op == opManagement) {
		return c.reject(p)
	}
	if !p.isImmediate() {
		// With one ordered connection no gap is ever filled, so all else is outside the window.
		if sn := p.get(cmdSN); sn != c.expected.Load() || before(c.last.Load(), sn) {
			return nil
		}
		if c.expected.Add(1); op != opCommand {
			c.last.Add(1)
		}
	}
	switch op {
	case opCommand:
		return c.start(p)
	case opManagement:
		return c.manage(p)
	case opText:
		return c.text(p)
	case opLogout:
		return c.logout(p)
	}
	if p.get(taskTag) == noTag {
		return nil
	}
	echo := p.answer(flagFinal, p.data()[:min(p.dataLength(), c.peerData)])
	echo.set(otherTag, noTag)
	return c.Send(echo)
}

// logout leaves it to the initiator to disconnect, where RFC 7145 has the target do so. libiscsi 1.19
// frees a session and lets its thread run on, and that thread would write to the freed memory.
func (c *connection) logout(p pdu) error {
	const noSuchConnection, noRecovery = 1, 2
	r := p.answer(flagFinal, nil)
	switch reason := p.flags() &^ flagFinal; {
	case reason > closeForRecovery:
		return c.reject(p)
	case reason == closeForRecovery:
		r.outcome()[0] = noRecovery
		return c.Send(r)
	case reason != closeSession && uint16(p.get(connectionID)>>16) != c.id:
		r.outcome()[0] = noSuchConnection
		return c.Send(r)
	}
	c.queue.Close()
	if err := c.Send(r); err != nil {
		return err
	}
	if _, err := c.Receive(); err != nil {
		return err
	}
	return errors.New("a PDU follows the logout")
}

func (c *connection) reject(p pdu) error {
	const protocolError = 0x04
	r := newPDU(opReject, flagFinal, p[iserSize:headerSize])
	r.outcome()[0] = protocolError
	r.set(taskTag, noTag)
	return c.Send(r)
}

func (c *connection) start(p pdu) error {
	if p.dataLength() > 0 {
		return errors.New("a command has immediate data, which the login ruled out")
	}
	task := &scsi.Task{
		Tag: uint64(p.get(taskTag)), LUN: scsi.LUNAt(p.address()), CDB: scsi.CDB(p.cdb()), Ordered: p.flags()&attributeMask == attributeOrdered,
		Uncounted: p.isImmediate(),
	}
	expected, in, out := p.get(expectedLength), p.buffer(hasReadTag), p.buffer(hasWriteTag)
	if p.flags()&flagRead != 0 {
		task.In = expected
	}
	if p.flags()&flagWrite != 0 {
		task.Out = expected
	}
	task.Fetch = func(data []byte) error { return c.Read(data, out) }
	task.Respond = func(data []byte, result scsi.Result) {
		c.retire(task)
		_ = c.Write(data, in, response(uint32(task.Tag), result, expected)) // a failure ends the channel
	}
	return c.queue.Start(task)
}

func response(tag uint32, result scsi.Result, expected uint32) pdu {
	sense := result.SenseData()
	if sense != nil {
		sense = append(be.AppendUint16(nil, uint16(len(sense))), sense...)
	}
	flags := byte(flagFinal)
	under, over, count := result.Residual(expected)
	if under {
		flags |= flagUnderflow
	} else if over {
		flags |= flagOverflow
	}
	r := newPDU(opCommand+opAnswer, flags, sense)
	r.outcome()[1] = byte(result.Status)
	r.set(taskTag, tag)
	r.set(residualCount, count)
	return r
}

const (
	functionResetUnit, functionReassign = 5, 8
	// These are reasons for a logout.
	closeSession, closeForRecovery = 0, 2
)

var (
	functions       = map[byte]scsi.Function{1: scsi.AbortTask, 2: scsi.AbortTaskSet, 4: scsi.ClearTaskSet, functionResetUnit: scsi.ResetUnit}
	managementCodes = map[error]byte{nil: 0, scsi.ErrNoTask: 1, scsi.ErrNoUnit: 2, scsi.ErrUnsupported: 5}
)

func (c *connection) manage(p pdu) error {
	const noReassignment, functionRejected = 4, 255
	code, known := managementCodes[c.queue.Manage(functions[p.flags()&^flagFinal], scsi.LUNAt(p.address()), uint64(p.get(otherTag)))]
	if !known {
		code = functionRejected
	} else if p.flags()&^flagFinal == functionReassign {
		code = noReassignment
	}
	r := p.answer(flagFinal, nil)
	r.outcome()[0] = code
	return c.Send(r)
}

// text answers SendTargets, which names the target only to those whom it would admit.
func (c *connection) text(p pdu) error {
	var answers pairs
	for _, offer := range parsePairs(p.data()) {
		if offer.key != "SendTargets" || offer.value == "All" && c.queue.Nexus != nil {
			answers = append(answers, pair{offer.key, rejected})
		} else if _, err := c.admit(c.who); err == nil && (offer.value == "All" || offer.value == "" || strings.EqualFold(offer.value, c.name)) {
			answers = append(answers, pair{"TargetName", c.name}, pair{"TargetAddress", c.CM.LocalAddr().String() + ",1"})
		}
	}
	if len(answers.bytes()) > c.peerData {
		return c.reject(p)
	}
	r := p.answer(flagFinal, answers.bytes())
	r.set(otherTag, noTag)
	return c.Send(r)
}
