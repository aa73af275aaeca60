package scripts

import (
	"testing"
	"time"

	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
)

func TestAScriptIsCheckedWholeAndRunInOrder(t *testing.T) {
	env := servicetest.Env(t, "")
	env.API.Provide(New(env))
	pulled := func() bool {
		return servicetest.Call(t, env.API, ops.ListLinks, lookup.Selection{At: []string{"leaf1:3"}})[0].Cause == "pulled"
	}
	servicetest.Refused(t, env.API, Run, ops.Document{YAML: "version: 1\nfaults: [{at: 0s, down: leaf1:3}, {at: 1ms, down: nowhere}]"}, "nowhere")
	if pulled() {
		t.Error("a script with a mistake was begun")
	}
	steps := servicetest.Call(t, env.API, Run, ops.Document{YAML: "version: 1\nfaults: [{at: 2ms, down: leaf1:3}, {at: 1ms, up: leaf1:3}]"})
	if len(steps) != 2 || steps[1].Action != "down" || steps[1].Done < 2*time.Millisecond || !pulled() {
		t.Errorf("the steps were %+v, and the cable is pulled: %t", steps, pulled())
	}
}
