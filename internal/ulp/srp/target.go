package srp

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/ulp/devmgt"
	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/verbs"
)

const (
	// requestLimit is the credit that a login grants.
	requestLimit = 128
	// maxRequest is what Linux asks for by default: room for 8 KiB of immediate data, in case it is granted.
	maxRequest  = commandSize + indirectSize + 8<<10
	maxResponse = 256

	servicePrefix = "SRP.T10:"
	// The class of a controller that speaks revision 16a or later.
	ioClass, ioSubclass, ioProtocol = 0x0100, 0x609e, 0x0108
)

// A Target is one SRP target port, on a controller of its own.
type Target struct {
	// Name is the controller's ID string.
	Name string
	// ID is the extension of the port's identifier.
	ID    uint64
	Login func(scsi.Initiator) (scsi.Nexus, error)
}

type server struct {
	targets []Target
	// guid is the service ID. The controllers' GUIDs differ from it in their first byte.
	guid   uint64
	logins rcconn.Logins
}

// Serve offers targets at all the ports of a host's devices.
func Serve(devices []*verbs.Device, targets []Target) (*rcconn.Server, error) {
	s := &server{targets: targets, guid: devices[0].GUID()}
	var controllers []devmgt.Controller
	for i, t := range targets {
		entry := mad.ServiceEntry{ID: s.guid}
		copy(entry.Name[:], fmt.Sprintf("%s%016x", servicePrefix, t.ID))
		controllers = append(controllers, devmgt.Controller{Services: []mad.ServiceEntry{entry}, Profile: mad.ControllerProfile{
			GUID: wire.GUID(s.portOf(i).GUID), VendorID: uint32(s.guid >> 40), ID: mad.MakeNodeDescription(t.Name),
			Class: ioClass, Subclass: ioSubclass, Protocol: ioProtocol, ProtocolVersion: 1,
			SendDepth: requestLimit, ReadDepth: host.Reads, SendSize: maxRequest, TransferSize: scsi.MaxTransfer,
			Operations: mad.ControllerReceives | mad.ControllerSends | mad.ControllerReads | mad.ControllerWrites,
		}})
	}
	for _, dev := range devices {
		if err := devmgt.Serve(dev, controllers); err != nil {
			return nil, err
		}
	}
	return rcconn.Serve(devices[0], "ib", fmt.Sprintf(":%#x", s.guid), "SRP", s.serve)
}

func (s *server) portOf(target int) portID {
	return portID{s.targets[target].ID, s.guid ^ uint64(target)<<56}
}

func (s *server) serve(r *rcconn.Request) error {
	var login loginRequest
	mad.Decode(r.Private(), &login)
	answer := loginResponse{header: header{Type: typeLoginReject, Tag: login.Tag}, Formats: bothFormats}
	nexus, err := s.admit(r.Peer, &login)
	if err != nil {
		why := rejectNoNexus
		errors.As(err, &why)
		answer.Word = uint32(why)
		return errors.Join(err, r.Reject(encode(loginRejectSize, &answer)))
	}
	own, err := s.logins.Enter(fmt.Sprint(login.Initiator, login.Target), login.MultiChannel == actionSingle)
	if err != nil {
		return err
	}
	defer own.Leave()
	if own.Others > 0 {
		answer.Others = [...]uint8{actionSingle: othersEnded, actionMultiple: othersKept}[login.MultiChannel]
	}
	answer.Type, answer.Word, answer.MaxRequest, answer.MaxResponse = typeLoginResponse, requestLimit, login.MaxRequest, maxResponse
	c, err := r.Accept(rcconn.Config{Receives: requestLimit, Size: int(login.MaxRequest), Private: encode(loginResponseSize, &answer)})
	if err != nil {
		return err
	}
	own.Bind(c)
	t := &targetChannel{Conn: c, queue: scsi.Queue{Nexus: nexus, Depth: requestLimit}}
	t.queue.Aborted = func(*scsi.Task) { t.owed.Add(1) }
	defer t.queue.Close()
	for {
		b, err := c.Receive()
		if err == nil {
			err = t.handle(b)
		}
		if err != nil {
			return c.Fail(err)
		}
	}
}

func (s *server) admit(peer host.Peer, login *loginRequest) (scsi.Nexus, error) {
	i := slices.IndexFunc(s.targets, func(t Target) bool { return t.ID == login.Target.Extension })
	switch {
	case login.Type != typeLoginRequest || login.MaxRequest < loginRequestSize:
		return nil, rejectOther
	case login.MaxRequest > maxRequest:
		return nil, rejectTooLarge
	case login.Formats&^bothFormats != 0:
		return nil, rejectFormat
	case login.MultiChannel > actionMultiple:
		return nil, rejectMultiChannel
	case i < 0 || s.portOf(i) != login.Target:
		return nil, fmt.Errorf("there is no target port %016x%016x", login.Target.Extension, login.Target.GUID)
	}
	// The GUID is that of the path. The one in the login is only what the initiator says.
	return s.targets[i].Login(scsi.Initiator{Port: uint64(peer.GID.GUID()), Node: uint64(peer.Node), PKey: uint16(peer.PKey.Base())})
}

type targetChannel struct {
	*rcconn.Conn
	queue scsi.Queue
	// owed is the credit of aborted tasks, which goes with the next response.
	owed atomic.Uint32
}

func (t *targetChannel) handle(b []byte) error {
	switch {
	case len(b) < headerSize:
		return errShort
	case b[0] == typeCommand:
		return t.start(b)
	case b[0] == typeManagement && len(b) >= commandSize:
		return t.manage(b)
	case b[0] == typeLogout:
		return rcconn.ErrEnded
	}
	return fmt.Errorf("an information unit of type %#02x and %d bytes is not valid", b[0], len(b))
}

func (t *targetChannel) responseTo(tag uint64) response {
	return response{header: header{Tag: tag, Word: 1 + t.owed.Swap(0)}}
}

func (t *targetChannel) start(b []byte) error {
	m, out, in, err := parseCommand(b)
	if err != nil {
		return err
	}
	task := &scsi.Task{Tag: m.Tag, LUN: scsi.LUNAt(m.LUN), CDB: m.CDB, Ordered: m.Attribute == attributeOrdered, In: in.length, Out: out.length}
	task.Fetch = func(data []byte) error {
		segments, err := out.all(t.Conn)
		if err != nil {
			return err
		}
		return t.Read(data, segments)
	}
	task.Respond = func(data []byte, result scsi.Result) {
		r := t.responseTo(task.Tag)
		r.Status, r.sense = result.Status, result.Sense
		side := &r.In
		if task.Out > 0 {
			side = &r.Out
		}
		side.Under, side.Over, side.Count = result.Residual(max(task.In, task.Out))
		if segments, err := in.all(t.Conn); err == nil {
			_ = t.Write(data, segments, r.bytes()) // a failure ends the channel
		}
	}
	return t.queue.Start(task)
}

func (t *targetChannel) manage(b []byte) error {
	var m management
	mad.Decode(b, &m)
	err := t.queue.Manage(functions[m.Function], scsi.LUNAt(m.LUN), m.Task)
	r := t.responseTo(m.Tag)
	switch r.HasCode = true; {
	case err == nil, errors.Is(err, scsi.ErrNoTask):
		r.code = codeComplete
	case errors.Is(err, scsi.ErrUnsupported):
		r.code = codeUnsupported
	default:
		r.code = codeFailed
	}
	return t.Send(r.bytes())
}
