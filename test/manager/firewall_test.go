//go:build linux

package manager

import (
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestATenantsMembersReadTheFabricAndCannotChangeIt(t *testing.T) {
	harness.Require(t, "ibportstate", "opensm", "ibccconfig")
	f := harness.Up(t, harness.Config{})
	f.Softib("tenant", "create", "red", "node1", "node3").Output()
	on := func(host, command string) *harness.Cmd {
		return f.On(host, strings.Fields(command)...).Setenv("OSM_TMP_DIR="+f.Work, "OSM_CACHE_DIR="+f.Work)
	}
	for _, reads := range []string{"ibnetdiscover", "saquery", "sminfo", "perfquery 2 1", "perfquery -R"} {
		on("node1", reads).Output()
	}
	changes := []string{"perfquery -R 2 1", "ibccconfig CACongestionSetting 2 1 0x1 1 1 1 1", "saquery --smkey 1 PKTR", "ibportstate -D 0,1 2 disable"}
	for _, change := range changes {
		if r := on("node1", change).Run(); r.Status == 0 && r.Stdout != "" {
			t.Errorf("a member could run %s", r)
		}
	}
	opensm := on("node1", "opensm -p 15 -f osm.log").Start()
	opensm.WaitFor("Entering STANDBY state")
	harness.Contains(t, f.Softib("why", "node1").Output(), "a MAD was refused: this host belongs to a tenant", "a subnet manager was refused")
	opensm.Kill()
	harness.Contains(t, on("node2", "ibstat").Output(), "State: Active")

	f.Softib("tenant", "delete", "red").Output()
	for _, change := range changes {
		on("node1", change).Output()
	}
	harness.Contains(t, on("node2", "ibstat").Output(), "State: Down")
}
