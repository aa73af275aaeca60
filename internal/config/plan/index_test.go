package plan_test

import (
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/topology"
)

func TestAnUnknownNameGetsAHint(t *testing.T) {
	x := topology.NewIndex(topology.Default())
	for spec, want := range map[string]string{
		"nod1": "did you mean node1?", "LEAF2:3": "did you mean leaf2?", "leaf1:x": `"x" is not a port number`, "node1:": `"" is not a port number`,
	} {
		_, err := x.Ports(spec)
		configtest.FailsWith(t, err, want)
	}
}
