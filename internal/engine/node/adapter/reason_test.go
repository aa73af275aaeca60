package adapter_test

import (
	"testing"

	"github.com/softib/softib/internal/engine/link"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/why"
)

func TestEachDropHasItsReason(t *testing.T) {
	for want, spoil := range map[why.Reason]func(*rig, *QPAttr){
		why.LinkDown:     func(r *rig, _ *QPAttr) { r.b.Ports[1].Cable().SetCut(true) },
		why.Injected:     func(r *rig, _ *QPAttr) { r.a.harm(&link.Fault{Action: link.Lose}) },
		why.BadCRC:       func(r *rig, _ *QPAttr) { r.a.harm(&link.Fault{Action: link.Corrupt}) },
		why.NoRoute:      func(_ *rig, a *QPAttr) { a.Path.DLID = 99 },
		why.NoReceiver:   func(_ *rig, a *QPAttr) { a.DestQP = 0x999 },
		why.PartitionKey: func(_ *rig, a *QPAttr) { a.Path.PKeyIndex = 1 },
		why.Rejected:     func(_ *rig, a *QPAttr) { a.Access = 0 },
	} {
		r := virtualRig(t)
		x, _ := r.pair(UC, func(a *QPAttr) { spoil(r, a) })
		x.post(r.rdma(OpWrite, 0, 8))
		if events := r.Why.Events(); len(events) != 1 || events[0].Kind != why.Drop || events[0].Reason != want {
			t.Errorf("want one drop for the reason %s, got %#v", want, events)
		}
	}
}
