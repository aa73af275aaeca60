package doctor

import (
	"testing"

	"github.com/softib/softib/internal/config/compare"
	"github.com/softib/softib/internal/config/configtest"
)

func TestASlowCableHasOneFinding(t *testing.T) {
	slow := Finding{Kind: "slow-link", Node: "spine1", Port: 1, Ports: []string{"spine1:1", "leaf1:9"}}
	tasks := []compare.Task{{Kind: compare.CableDegraded, At: "leaf1:9"}, {Kind: compare.CableDegraded, At: "leaf1:10"}}
	configtest.Equal(t, "findings", WithPlan([]Finding{slow}, compare.Result{Tasks: tasks}), []Finding{{Kind: "cable-degraded", Node: "leaf1", Port: 10}, slow})
}
