package rpcrdma

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/verbstest"
)

// relayed returns the two ends of RPC streams that cross a fabric.
func relayed(t *testing.T) (f *softib.Fabric, client, server net.Conn) {
	f = softib.ForTest(t, softib.Options{})
	client, near := net.Pipe()
	far, server := net.Pipe()
	responder := verbstest.Must(Serve(verbstest.Must(f.Open("node3")), "20049", func(context.Context, bool) (net.Conn, error) { return far, nil }))
	t.Cleanup(func() { responder.Close() })
	d := dialer(f) // the test may end before the goroutine begins
	go func() { _ = d.Request(t.Context(), near) }()
	return f, client, server
}

func padded(message []byte, size int) []byte {
	return append(message, make([]byte, size-len(message))...)
}

func TestLimitsOfAMessage(t *testing.T) {
	_, client, server := relayed(t)
	exchange := func(call, reply []byte) []byte {
		verbstest.Check(writeRecord(client, call))
		if got := verbstest.Must(readRecord(server)); !bytes.Equal(got, call) {
			t.Errorf("a call of %d bytes arrives as %d, or changed", len(call), len(got))
		}
		verbstest.Check(writeRecord(server, reply))
		return verbstest.Must(readRecord(client))
	}
	longestCall, longestReply := limitstest.Most("One RPC message", "65 MiB"), limitstest.Most("One RPC message", "1,088 KiB")
	if got := exchange(padded(callTo(7, 1, 1), longestCall), padded(replyOf(), longestReply)); len(got) != longestReply {
		t.Errorf("the longest reply arrives as %d bytes", len(got))
	}
	if got := exchange(callTo(7, 1, 1), padded(replyOf(), longestReply+4)); !bytes.Equal(got, systemError(1)) {
		t.Errorf("a longer reply arrives as %d bytes", len(got))
	}
	verbstest.Must(client.Write(w(lastFragment | uint32(longestCall+1))))
	if _, err := readRecord(client); !errors.Is(err, io.EOF) {
		t.Errorf("a longer call gives %v, want the client dropped", err)
	}
}

func TestLimitsOfARequester(t *testing.T) {
	size := limitstest.Most("The header of an RPC message", "1,024 bytes")
	for _, c := range []struct{ calls, last int }{{limitstest.Most("One RPC message", "32 calls"), size}, {1, size + 1}} {
		f, _, server := relayed(t)
		conn := verbstest.Must(dialer(f).Dial(t.Context()))
		send := func(xid, size int) error {
			call := append(w(uint32(xid)), callTo(programNFS, 3, 0)[4:]...)
			return conn.Send(padded(append((&header{xid: uint32(xid), credits: credits}).bytes(), call...), size))
		}
		for xid := range c.calls {
			verbstest.Check(send(xid, size))
			verbstest.Must(readRecord(server))
		}
		_ = send(c.calls, c.last) // the responder may have disconnected before it acknowledges
		if _, err := readRecord(server); !errors.Is(err, io.EOF) {
			t.Errorf("%+v: got %v, want the connection ended", c, err)
		}
	}
}
