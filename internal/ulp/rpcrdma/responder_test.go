package rpcrdma

import (
	"bytes"
	"context"
	"net"
	"slices"
	"testing"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/verbstest"
)

// TestResponderOnTheWire sends what other requesters may, and our own does not.
func TestResponderOnTheWire(t *testing.T) {
	f := softib.ForTest(t, softib.Options{})
	far, server := net.Pipe()
	defer verbstest.Must(Serve(verbstest.Must(f.Open("node3")), "20049", func(context.Context, bool) (net.Conn, error) { return far, nil })).Close()
	c := verbstest.Must(dialer(f).Dial(t.Context()))
	defer c.Close()
	memory := make([]byte, 64)
	room := chunk{verbstest.Must(c.Expose(memory, true)).Segment}
	message := func(h header, inline ...[]byte) []byte {
		h.xid, h.credits = 1, credits
		return append(h.bytes(), slices.Concat(inline...)...)
	}
	null, read, badChunk := callTo(programNFS, 3, 0), callTo(programNFS, 3, nfs3Read, opaque(8), w(0, 0, 5)), w(1, 1, credits, 4, 2)
	offered, filled := header{writes: []chunk{room}}, header{writes: []chunk{room.filled(5)}}
	for _, step := range []struct {
		name               string
		sent, served, want []byte
	}{
		{"too short to trust", w(7, 9, 1, 0), nil, nil},
		{"RDMA_DONE", w(7, 1, 1, 3, 0, 0, 0), nil, nil},
		{"RDMA_ERROR", w(7, 1, 1, 4, 1, 1, 1), nil, nil},
		{"version 2", w(1, 2, 1, 0, 0, 0, 0), nil, w(1, 2, credits, 4, 1, 1, 1)},
		{"RDMA_MSGP", w(1, 1, 1, 2, 0, 0, 0), nil, badChunk},
		{"odd position", message(header{reads: []readChunk{{9, chunk{{}}}}}, null), nil, badChunk},
		{"two write chunks", message(header{writes: []chunk{room, room}}, read), nil, badChunk},
		{"unused reply chunk", message(header{reply: room}, null), replyOf(), message(header{reply: room.filled(0)}, replyOf())},
		{"empty write chunk", message(header{writes: []chunk{{}}}, read), replyOf(w(0, 0, 5, 1), opaque(5)),
			message(header{writes: []chunk{{}}}, replyOf(w(0, 0, 5, 1), opaque(5)))},
		{"READLINK 3", message(offered, callTo(programNFS, 3, nfs3ReadLink, opaque(8))), replyOf(w(0, 0), opaque(5)), message(filled, replyOf(w(0, 0, 5)))},
		{"READLINK 4", message(offered, callTo(programNFS, 4, nfs4Compound, w(0, 0, 2, 24, 27))), replyOf(w(0, 0, 2, 24, 0, 27, 0), opaque(5)),
			message(filled, replyOf(w(0, 0, 2, 24, 0, 27, 0, 5)))},
	} {
		if verbstest.Check(c.Send(step.sent)); step.served != nil {
			verbstest.Must(readRecord(server))
			verbstest.Check(writeRecord(server, step.served))
		}
		if step.want == nil {
			continue // an answer would show in the next step
		}
		if got := verbstest.Must(c.Receive()); !bytes.Equal(got, step.want) {
			t.Errorf("%s: got % x\nwant % x", step.name, got, step.want)
		}
	}
	if !bytes.HasPrefix(memory, opaque(5)[4:]) {
		t.Errorf("the path was placed as % x", memory)
	}
}

func TestRequesterDropsWhatItCannotRead(t *testing.T) {
	f := softib.ForTest(t, softib.Options{})
	defer verbstest.Must(rcconn.Serve(verbstest.Must(f.Open("node3")), "tcp", ":20049", "test", func(r *rcconn.Request) error {
		c := verbstest.Must(r.Accept(rcconn.Config{Receives: 1, Size: inlineSize}))
		verbstest.Must(c.Receive())
		for _, m := range [][]byte{w(1), w(1, 1, 1, 2, 0, 0, 0), w(1, 1, 1, 3), append(w(2, 1, 1, 0, 0, 0, 0), systemError(2)...), append(w(1, 1, 1, 0, 0, 0, 0), replyOf()...)} {
			_ = c.Send(m) // the client sees a failure
		}
		_, err := c.Receive()
		return err
	})).Close()
	client, near := net.Pipe()
	go func() { _ = dialer(f).Request(t.Context(), near) }()
	verbstest.Check(writeRecord(client, callTo(programNFS, 3, 0)))
	if got, err := readRecord(client); !bytes.Equal(got, replyOf()) {
		t.Errorf("got % x, %v", got, err)
	}
}
