package rpcrdma

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/verbs"
)

// A Connector connects to the server: to its MOUNT service, or else to NFS.
type Connector func(ctx context.Context, mount bool) (net.Conn, error)

// Serve takes calls at a port of dev's host, and passes them to a server.
func Serve(dev *verbs.Device, port string, connect Connector) (*rcconn.Server, error) {
	return rcconn.Serve(dev, "tcp", ":"+port, "RPC-over-RDMA", func(r *rcconn.Request) error {
		c, err := r.Accept(rcconn.Config{Receives: 2 * credits, Size: inlineSize})
		if err != nil {
			return err
		}
		s := &responder{Conn: c, connect: connect, servers: map[bool]net.Conn{}, calls: map[uint32]*pending{}}
		defer s.running.Wait()
		for {
			if err := s.receive(); err != nil {
				return c.Fail(err)
			}
		}
	})
}

// A pending is a call that the server has not answered.
type pending struct {
	header
	plan
}

type responder struct {
	*rcconn.Conn
	connect Connector
	servers map[bool]net.Conn
	running sync.WaitGroup

	mu    sync.Mutex
	calls map[uint32]*pending
}

func (s *responder) receive() error {
	b, err := s.Receive()
	if err != nil {
		return err
	}
	h, message, err := parseHeader(b)
	if len(b) < leastHeader || h.proc == procError || h.proc == procDone {
		return nil
	}
	if err == nil {
		message, err = assemble(&h, message, func(b []byte, c chunk) error { return s.Read(b, c) })
	}
	switch {
	case errors.Is(err, errBadVersion):
		return s.Send(h.refusal(errVersion))
	case errors.Is(err, errBadHeader):
		return s.Send(h.refusal(errChunk))
	case err != nil:
		return err
	case isReply(message):
		return s.forward(message, false)
	}
	call := &pending{h, planFor(message)}
	s.mu.Lock()
	s.calls[h.xid] = call
	over := len(s.calls) > credits
	s.mu.Unlock()
	if over {
		return fmt.Errorf("the requester has more than its %d calls under way", credits)
	}
	return s.forward(message, call.program == programMount)
}

// assemble reads a call's chunks into their places.
func assemble(h *header, reduced []byte, read func([]byte, chunk) error) (call []byte, err error) {
	pull := func(c chunk) error {
		start := len(call)
		if c.length() > uint64(max(maxRecord-start, 0)) {
			return errBadHeader
		}
		n := int(c.length())
		call = append(call, make([]byte, n+padding(n))...)
		return read(call[start:start+n], c)
	}
	if len(h.writes) > 1 { // a server of NFS need take no more
		return nil, errBadHeader
	}
	items := h.reads
	if h.proc == procNoMessage {
		if len(items) == 0 || items[0].position != 0 {
			return nil, errBadHeader
		}
		if err := pull(items[0].chunk); err != nil {
			return nil, err
		}
		if reduced, items = call, items[1:]; len(items) > 0 {
			call = nil
		} else {
			reduced = nil
		}
	}
	for _, item := range items {
		before := int64(item.position) - int64(len(call))
		if item.position%4 != 0 || before < 0 || before > int64(len(reduced)) {
			return nil, errBadHeader
		}
		call, reduced = append(call, reduced[:before]...), reduced[before:]
		if err := pull(item.chunk); err != nil {
			return nil, err
		}
	}
	if call = append(call, reduced...); len(call) < 8 || be.Uint32(call) != h.xid {
		return nil, errBadHeader
	}
	return call, nil
}

func (s *responder) forward(message []byte, mount bool) error {
	if s.servers[mount] == nil {
		server, err := s.connect(s.Context(), mount)
		if err != nil {
			select { // or the client would connect again without a pause
			case <-time.After(time.Second):
			case <-s.Context().Done():
			}
			return err
		}
		s.servers[mount] = server
		context.AfterFunc(s.Context(), func() { server.Close() })
		s.running.Go(func() { _ = s.Fail(s.relay(server)) }) // the handler returns it
	}
	return writeRecord(s.servers[mount], message)
}

// relay passes on what a server says.
func (s *responder) relay(server net.Conn) error {
	for r := bufio.NewReader(server); ; {
		message, err := readRecord(r)
		if err != nil {
			return fmt.Errorf("reading from the server: %w", err)
		}
		if !isCall(message) {
			err = s.reply(message)
		} else if err = sendBackward(s.Conn, message); errors.Is(err, errTooLong) {
			err = writeRecord(server, systemError(be.Uint32(message)))
		}
		if err != nil {
			return err
		}
	}
}

func (s *responder) reply(message []byte) error {
	xid := be.Uint32(message)
	s.mu.Lock()
	call := s.calls[xid]
	delete(s.calls, xid)
	s.mu.Unlock()
	if call == nil {
		return nil
	}
	h := header{xid: xid, credits: credits, reply: call.reply.filled(0)}
	for _, w := range call.writes {
		h.writes = append(h.writes, w.filled(0))
	}
	if at, length, found := call.findData(message); found && len(call.writes) > 0 && len(call.writes[0]) > 0 {
		end := at + length + padding(length)
		if end > len(message) || uint64(length) > call.writes[0].length() {
			return s.Send(call.refusal(errChunk))
		}
		if err := s.Write(message[at:at+length], call.writes[0], nil); err != nil {
			return err
		}
		h.writes[0], message = call.writes[0].filled(length), slices.Concat(message[:at], message[end:])
	}
	if b := h.bytes(); len(b)+len(message) <= inlineSize {
		return s.Send(append(b, message...))
	}
	if uint64(len(message)) > call.reply.length() {
		return s.Send(call.refusal(errChunk))
	}
	h.proc, h.reply = procNoMessage, call.reply.filled(len(message))
	return s.Write(message, call.reply, h.bytes())
}
