//go:build linux

package nldev

import (
	"encoding/binary"
	"errors"
	"syscall"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
)

// maxDatagram is what Linux puts in one datagram at most, since many readers have room for only a page.
const maxDatagram = 3776

// An attribute has a value that is a string, bytes, a list of attributes, or an integer of a fixed size.
type attribute struct {
	kind  uint16
	value any
}

type attributes []attribute

func (list attributes) marshal() ([]byte, error) {
	e := netlink.NewAttributeEncoder()
	for _, a := range list {
		switch value := a.value.(type) {
		case string:
			e.String(a.kind, value)
		case attributes:
			e.Do(a.kind, value.marshal) // without NLA_F_NESTED, as in Linux
		default:
			e.Do(a.kind, func() ([]byte, error) { return binary.Append(nil, binary.NativeEndian, value) })
		}
	}
	return e.Encode()
}

// A request is one message from a program.
type request struct {
	command uint16
	dump    bool
	values  map[uint16][]byte
}

func parseRequest(m *syscall.NetlinkMessage) (*request, error) {
	const commandBits = 10
	list, err := netlink.UnmarshalAttributes(m.Data)
	if err != nil || m.Header.Type>>commandBits != abi.RDMA_NL_NLDEV {
		return nil, unix.EINVAL
	}
	r := &request{m.Header.Type & (1<<commandBits - 1), m.Header.Flags&unix.NLM_F_DUMP != 0, map[uint16][]byte{}}
	for _, a := range list {
		r.values[a.Type] = a.Data
	}
	return r, nil
}

// number returns an attribute of 32 bits, if the request has it.
func (r *request) number(kind uint16) (uint32, bool) {
	if value := r.values[kind]; len(value) >= 4 {
		return binary.NativeEndian.Uint32(value), true
	}
	return 0, false
}

// An outbox packs the answers to one socket into datagrams.
type outbox struct {
	portID    uint32
	datagrams [][]byte
}

func (o *outbox) add(to *syscall.NlMsghdr, kind, flags uint16, body []byte) {
	header := unix.NlMsghdr{Len: uint32(unix.NLMSG_HDRLEN + len(body)), Type: kind, Flags: flags, Seq: to.Seq, Pid: o.portID}
	last := len(o.datagrams) - 1
	if last < 0 || flags&unix.NLM_F_MULTI == 0 || kind == unix.NLMSG_DONE || len(o.datagrams[last])+int(header.Len) > maxDatagram {
		o.datagrams, last = append(o.datagrams, nil), last+1
	}
	o.datagrams[last], _ = binary.Append(o.datagrams[last], binary.NativeEndian, &header) // it has a fixed size
	o.datagrams[last] = append(o.datagrams[last], body...)
}

// acknowledge adds the message that has a request's errno, or 0.
func (o *outbox) acknowledge(to *syscall.NlMsghdr, err error) {
	var errno unix.Errno
	if err != nil && !errors.As(err, &errno) {
		errno = unix.EIO
	}
	body, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsgerr{Error: -int32(errno), Msg: unix.NlMsghdr(*to)}) // it has a fixed size
	o.add(to, unix.NLMSG_ERROR, unix.NLM_F_CAPPED, body)
}

// Answer returns the datagrams that answer one which the socket with a port ID has sent.
// It is called without the fabric's lock.
func (h *Host) Answer(datagram []byte, portID uint32) [][]byte {
	// The last message may lack its padding. Like Linux, we ignore bytes that are no message.
	messages, _ := syscall.ParseNetlinkMessage(append(datagram, make([]byte, -len(datagram)&(unix.NLMSG_ALIGNTO-1))...))
	var all [][]byte
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range messages[:min(len(messages), maxBatch)] {
		o := outbox{portID: portID}
		h.answer(&m, &o)
		all = append(all, o.datagrams...)
	}
	return all
}

// maxBatch is the most requests in one datagram that are answered. Libraries send one.
const maxBatch = 4

func (h *Host) answer(m *syscall.NetlinkMessage, o *outbox) {
	to := &m.Header
	if to.Flags&unix.NLM_F_REQUEST == 0 || to.Type < unix.NLMSG_MIN_TYPE {
		if to.Flags&unix.NLM_F_ACK != 0 {
			o.acknowledge(to, nil)
		}
		return
	}
	r, err := parseRequest(m)
	var replies []attributes
	if err == nil {
		replies, err = h.serve(r)
	}
	for _, reply := range replies {
		var body []byte
		if body, err = reply.marshal(); err != nil {
			break
		} else if r.dump {
			o.add(to, to.Type, unix.NLM_F_MULTI, body)
		} else {
			o.add(to, to.Type, 0, body)
		}
	}
	switch {
	case err == nil && r.dump:
		o.add(to, unix.NLMSG_DONE, unix.NLM_F_MULTI, make([]byte, 4))
	case err != nil || to.Flags&unix.NLM_F_ACK != 0:
		o.acknowledge(to, err)
	}
}
