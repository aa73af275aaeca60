package srp

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ulp/devmgt"
	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/verbs"
)

const (
	// One descriptor names at most maxSegment bytes, and a command holds heldDescriptors of them.
	// The target reads a longer table from our memory.
	maxSegment      = 128 << 10
	heldDescriptors = 4
)

// An Address is a target port, at one port of its adapter.
type Address struct {
	// Name is the controller's ID string.
	Name                             string
	Extension, Controller, ServiceID uint64
	GID                              wire.GID
	PKey                             wire.PKey
}

// Discover returns the targets that a port reaches, once for each partition. A key limits it to one.
func Discover(ctx context.Context, dev *verbs.Device, port int, only wire.PKey) ([]Address, error) {
	found, err := devmgt.Search(ctx, dev, port, only)
	var list []Address
	for _, f := range found {
		for _, service := range f.Services {
			digits, ok := strings.CutPrefix(service.Text(), servicePrefix)
			if extension, bad := strconv.ParseUint(digits, 16, 64); ok && bad == nil {
				list = append(list, Address{f.Profile.ID.String(), extension, uint64(f.Profile.GUID), service.ID, f.GID, f.PKey})
			}
		}
	}
	return list, err
}

type session struct {
	*rcconn.Conn
	credits chan struct{}
	calls   rcconn.Calls[response]
}

// Dial logs in from a port of dev. That ends any older session of the port with the same instance number.
func Dial(ctx context.Context, dev *verbs.Device, port int, to Address, instance uint64) (scsi.Session, error) {
	login := loginRequest{
		MaxRequest: commandSize + indirectSize + heldDescriptors*descriptorSize, Formats: bothFormats,
		Initiator: portID{instance, uint64(wire.GID(dev.Ports()[port-1].GID).GUID())}, Target: portID{to.Extension, to.Controller},
	}
	c, err := rcconn.Dial(ctx, dev, "ib", fmt.Sprintf("[%v]:%#x", to.GID, to.ServiceID), rcconn.Config{
		Port: port, PKey: uint16(to.PKey), Receives: requestLimit, Size: maxResponse, Private: encode(loginRequestSize, &login),
	})
	var answer loginResponse
	if rejected := new(cm.RejectError); errors.As(err, &rejected) {
		if mad.Decode(rejected.Private, &answer); answer.Type == typeLoginReject {
			return nil, fmt.Errorf("the SRP login is rejected: %w", reason(answer.Word))
		}
	}
	if err != nil {
		return nil, err
	}
	if mad.Decode(c.CM.Private(), &answer); answer.Type != typeLoginResponse || answer.MaxRequest < login.MaxRequest {
		return nil, c.Fail(errors.New("the answer to the SRP login is not valid"))
	}
	s := &session{Conn: c, credits: make(chan struct{}, requestLimit)}
	s.grant(answer.Word)
	go func() {
		for s.Err() == nil {
			_ = s.receive() // a failure ends the channel
		}
	}()
	return s, nil
}

// grant drops credit beyond what we have receive buffers for.
func (s *session) grant(delta uint32) {
	for range min(int(int32(delta)), cap(s.credits)-len(s.credits)) {
		s.credits <- struct{}{}
	}
}

func (s *session) receive() error {
	b, err := s.Receive()
	if err != nil {
		return err
	}
	var h header
	switch mad.Decode(b, &h); h.Type {
	case typeResponse:
		r, err := parseResponse(b)
		if err != nil || h.Tag>>32 != 0 || !s.calls.Finish(uint32(h.Tag), r) {
			return s.Fail(errors.New("the target sent a response that is not valid"))
		}
		s.grant(h.Word)
		return nil
	case typeCreditRequest:
		s.grant(h.Word)
		return s.Send(encode(headerSize, &header{Type: typeCreditResponse, Tag: h.Tag}))
	case typeEventRequest: // what it reports comes again as a unit attention
		s.grant(h.Word)
		return s.Send(encode(headerSize, &header{Type: typeEventResponse, Tag: h.Tag}))
	case typeTargetLogout:
		return s.Fail(fmt.Errorf("the target has logged out, for reason %#x", h.Word))
	}
	return s.Fail(fmt.Errorf("the target sent an information unit of type %#02x", h.Type))
}

// call spends a credit on a request, whose header h is within unit.
func (s *session) call(ctx context.Context, h *header, unit mad.Attribute, descriptors []byte) (response, error) {
	if _, err := rcconn.Await(ctx, s.Conn, s.credits); err != nil {
		return response{}, err
	}
	tag, answer := s.calls.Begin()
	h.Tag = uint64(tag)
	if err := s.Send(append(encode(commandSize, unit), descriptors...)); err != nil {
		return response{}, err
	}
	return rcconn.Await(ctx, s.Conn, answer)
}

func (s *session) Execute(ctx context.Context, c *scsi.Command) (scsi.Result, error) {
	data, out := c.In, len(c.Out) > 0
	if out {
		data = c.Out
	}
	memory, err := s.Expose(data, !out)
	if err != nil {
		return scsi.Result{}, err
	}
	defer memory.Withdraw()
	m := command{header: header{Type: typeCommand}, LUN: c.LUN.Address(), CDB: c.CDB}
	if c.Ordered {
		m.Attribute = attributeOrdered
	}
	descriptors := describe(memory.Segment)
	if count := len(descriptors) / descriptorSize; count == 1 {
		m.Word = formats(formatDirect, 0, out)
	} else if count > 1 {
		table, err := s.Expose(descriptors, false)
		if err != nil {
			return scsi.Result{}, err
		}
		defer table.Withdraw()
		held := min(count, heldDescriptors)
		m.Word = formats(formatIndirect, uint8(held), out)
		descriptors = append(be.AppendUint32(appendDescriptor(nil, table.Segment), memory.Length), descriptors[:held*descriptorSize]...)
	}
	r, err := s.call(ctx, &m.header, &m, descriptors)
	if err == nil && r.code != codeComplete {
		err = s.Fail(fmt.Errorf("the target refused a command with response code %d", r.code))
	}
	left := r.In
	if out {
		left = r.Out
	}
	return scsi.Result{Status: r.Status, Sense: r.sense, Length: scsi.LengthFrom(len(data), left.Under, left.Over, left.Count)}, err
}

// describe returns the table of descriptors for some memory.
func describe(s rcconn.Segment) (table []byte) {
	for offset := uint32(0); offset < s.Length; offset += maxSegment {
		table = appendDescriptor(table, rcconn.Segment{Addr: s.Addr + uint64(offset), Key: s.Key, Length: min(maxSegment, s.Length-offset)})
	}
	return table
}

func (s *session) ResetUnit(ctx context.Context, lun scsi.LUN) error {
	m := management{header: header{Type: typeManagement}, LUN: lun.Address(), Function: functionResetUnit}
	r, err := s.call(ctx, &m.header, &m, nil)
	if err == nil && r.code != codeComplete {
		return fmt.Errorf("the reset failed with response code %d", r.code)
	}
	return err
}
