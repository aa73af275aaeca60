package compare_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/topology"
)

func TestDiff(t *testing.T) {
	before, after := topology.Default(), topology.Default()
	configtest.Equal(t, "no change", topology.Diff(before, after), nil)
	after.Links[0].B, after.Links[1].B = after.Links[1].B, after.Links[0].B
	after.Links[4].Rate, after.Links[5].Rate = topology.Rate{Width: 1, Speed: topology.QDR}, topology.Rate{Width: 4, Speed: topology.EDR}
	after.Links = slices.Delete(after.Links, 7, 8)
	plan.SetGUID(&after.Nodes[2], 0x100)
	after.Connect(topology.Endpoint{Node: after.AddHost("new"), Port: 1}, topology.Endpoint{Node: 5, Port: 8}, topology.Rate{})
	var got []string
	for _, c := range topology.Diff(before, after) {
		got = append(got, fmt.Sprint(c.Kind, " ", c.At, " ", c.After))
	}
	configtest.Equal(t, "changes", got, []string{
		"node-replaced node3/softib0 0x0000000000000100",
		"node-added new/softib0 " + after.Nodes[8].GUID.String(),
		"cable-missing leaf2:4 ",
		"cable-moved node1/softib0:1 leaf1:2",
		"cable-moved node2/softib0:1 leaf1:1",
		"cable-degraded leaf1:3 spine1:1",
		"cable-upgraded leaf1:4 spine2:1",
		"cable-added new/softib0:1 leaf2:8",
	})
	configtest.Equal(t, "the reverse", topology.Diff(after, before)[0], topology.Change{Kind: topology.NodeMissing, At: "new/softib0", Before: after.Nodes[8].GUID.String()})
}
