package iser

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/ulp/scsi"
)

// The flags of a login hold its present stage and its next.
const (
	flagTransit      = 0x80
	stageShift       = 2
	stageMask        = 3
	stageOperational = 1
	stageFullFeature = 3

	// maxLoginPDUs bounds a login.
	maxLoginPDUs = 16
)

// A refusal is the status class and detail that end a login. It is an error.
type refusal uint16

const (
	initiatorError   refusal = 0x0200
	notAuthenticated refusal = 0x0201
	notAuthorized    refusal = 0x0202
	notFound         refusal = 0x0203
	badVersion       refusal = 0x0205
	missingParameter refusal = 0x0207
	badSessionType   refusal = 0x0209
	noSuchSession    refusal = 0x020a
)

var refusalTexts = map[refusal]string{
	initiatorError:   "the request is not valid",
	notAuthenticated: "the two sides have no way of authentication in common",
	notAuthorized:    "this initiator has no access to the target",
	notFound:         "there is no target of that name",
	badVersion:       "the version is not supported",
	missingParameter: "a key is missing",
	badSessionType:   "the type of session is not supported",
	noSuchSession:    "there is no such session",
}

func (r refusal) Error() string {
	if text, known := refusalTexts[r]; known {
		return text
	}
	return fmt.Sprintf("status %#04x", uint16(r))
}

// login takes a connection to the full feature phase.
func (c *connection) login() error {
	var text []byte
	for i := range maxLoginPDUs {
		p, err := receivePDU(c.Conn)
		if err != nil {
			return err
		}
		if i == 0 {
			c.id = uint16(p.get(connectionID) >> 16)
			c.expected.Store(p.get(cmdSN))
			c.last.Store(p.get(cmdSN) + window - 1)
		}
		var answers pairs
		flags := p.flags() & (stageMask << stageShift)
		if text = append(text, p.data()...); p.flags()&flagContinue == 0 {
			answers, err = c.loginStep(p, parsePairs(text))
			if text = nil; err == nil && p.flags()&flagTransit != 0 {
				if err = c.transit(p); err == nil {
					flags = p.flags() & (flagTransit | 0xf)
				}
			}
		}
		r, done := p.answer(flags, answers.bytes()), flags&stageMask == stageFullFeature
		if r.setAddress(p.address()); done {
			r.setAddress(p.address() | uint64(c.sessions.Add(1)%0xffff+1))
		}
		if err != nil {
			status := notAuthorized
			errors.As(err, &status)
			r.set(loginStatus, uint32(status)<<16)
		}
		if sent := c.Send(r); err != nil || sent != nil || done {
			return errors.Join(err, sent)
		}
	}
	return errors.New("the login does not end")
}

// transit checks a request to change stage. Before the last, it ends the session that this one reinstates.
func (c *connection) transit(p pdu) (err error) {
	switch now, next := p.flags()>>stageShift&stageMask, p.flags()&stageMask; {
	case next <= now, next != stageOperational && next != stageFullFeature:
		return initiatorError
	case next != stageFullFeature, c.queue.Nexus == nil:
		return nil
	case !c.assisted:
		return fmt.Errorf("RDMAExtensions: %w", missingParameter)
	}
	if c.own, err = c.logins.Enter(fmt.Sprint(p.address(), " ", c.who.Name), true); err == nil {
		c.own.Bind(c.Conn)
	}
	return err
}

// note keeps the results that matter after the login, and adds what the target declares.
func (c *connection) note(offers, answers pairs) pairs {
	if n, err := strconv.Atoi(answers.get("InitiatorRecvDataSegmentLength")); err == nil {
		c.peerData = n
	}
	c.helloDue = c.helloDue || offers.get("iSERHelloRequired") == "Yes"
	if answers.get("RDMAExtensions") != "Yes" {
		return answers
	}
	c.assisted = true
	return append(answers, pair{"MaxOutstandingUnexpectedPDUs", strconv.Itoa(maxUnexpected)})
}

func (c *connection) loginStep(p pdu, offers pairs) (pairs, error) {
	answers := c.note(offers, negotiate(offers))
	switch {
	case p.opcode() != opLogin, p.flags()>>stageShift&stageMask > stageOperational, len(answers.bytes()) > maxData/2, answers.get("RDMAExtensions") == "No":
		return nil, initiatorError
	case p.outcome()[1] != 0:
		return nil, badVersion
	case uint16(p.address()) != 0:
		return nil, noSuchSession
	case answers.get("AuthMethod") == rejected:
		return nil, notAuthenticated
	case c.who.Name != "":
		return answers, nil
	}
	if err := c.identify(offers); err != nil {
		return nil, err
	}
	return append(answers, pair{"TargetPortalGroupTag", "1"}), nil
}

// identify reads the keys of the first request.
func (c *connection) identify(offers pairs) (err error) {
	c.who.Name = strings.ToLower(offers.get("InitiatorName"))
	switch kind, name := offers.get("SessionType"), offers.get("TargetName"); {
	case c.who.Name == "", kind != "Discovery" && name == "":
		return missingParameter
	case kind == "Discovery":
		return nil
	case kind != "" && kind != "Normal":
		return badSessionType
	case !strings.EqualFold(name, c.name):
		return fmt.Errorf("%q: %w", name, notFound)
	}
	c.queue = scsi.Queue{Depth: 2 * window, Aborted: c.retire}
	c.queue.Nexus, err = c.admit(c.who)
	return err
}
