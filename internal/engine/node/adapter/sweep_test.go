package adapter_test

import (
	"testing"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

// An echo answers each SMP with another to itself while goesOn reports true. So, like a sweep, it always has a train about to arrive.
type echo struct {
	node.Management
	goesOn func() bool
}

func (e echo) Receive(p *node.Port, _ *node.Datagram) {
	if e.goesOn() {
		sendSMPToSelf(p)
	}
}

func sendSMPToSelf(p *node.Port) {
	p.SendMAD(&node.Datagram{Address: node.Address{DLID: wire.PermissiveLID}, Loop: true})
}

func TestAMessageDoesNotWaitForTheEndOfASweep(t *testing.T) {
	const mostSMPs = 1 << 20
	r := newRig(t, fabric.Options{}, 1<<20)
	x, _ := r.pair(RC)
	smps := 0
	r.Do(func() {
		r.b.Management = echo{goesOn: func() bool {
			smps++
			return len(x.sent.list) == 0 && smps < mostSMPs
		}}
		sendSMPToSelf(r.b.Ports[2])
		x.sends.list = append(x.sends.list, r.rdma(OpWrite, 0, 1000))
		x.Doorbell()
	})
	if r.Quiesce(); smps == 0 || smps == mostSMPs {
		t.Errorf("the write completed after %d SMPs", smps)
	}
	r.drain(&x.sent, Success)
}
