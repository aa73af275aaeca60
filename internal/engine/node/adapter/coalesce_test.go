package adapter_test

import (
	"testing"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
)

func TestMessagesThatArePlacedTogetherGetOneACK(t *testing.T) {
	r := newRig(t, fabric.Options{}, 4096)
	x, _ := r.pair(RC)
	write, acks := r.rdma(OpWrite, 0, 64), &r.a.Ports[1].Counters[link.RcvPackets]
	before := *acks
	x.post(write, write, write)
	r.Quiesce()
	r.drain(&x.sent, Success, Success, Success)
	r.equal("ACKs", *acks-before, 1)

	// The ACK that waits must not cover the message that fails, nor come after its NAK.
	denied := write
	denied.RKey++
	x.post(write, write, denied, write)
	r.Quiesce()
	r.drain(&x.sent, Success, Success, RemoteAccessError, Flushed)
}
