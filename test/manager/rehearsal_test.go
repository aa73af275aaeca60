//go:build linux

package manager

import (
	"fmt"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

const rehearsed = "version: 1\nleaf-spine: {leaves: 4, spines: 4, hosts-per-leaf: 4}\n"

func TestASwitchIsDrainedAndReplaced(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: rehearsed})
	harness.Contains(t, f.Softib("sm", "check", "--failures").Output(), "4 host ports cut off", "30 Gb/s, 6.25 % less")
	// Each of the 16 hosts has 12 routes through the four spines.
	harness.Contains(t, f.Softib("sm", "drain", "spine1").Output(), "48 of 240", "384 Gb/s between switches, was 512: 25 % of capacity lost")

	before := f.On("node1", "ibswitches").Output()
	var replaced struct {
		Nodes   []struct{ GUID string }
		Subnets []struct{ Moved int }
	}
	f.Softib("node", "replace", "spine1", "--json").JSON(&replaced)
	guid := replaced.Nodes[0].GUID
	if after := f.On("node1", "ibswitches").Output(); strings.Contains(before, guid) || !strings.Contains(after, guid) || replaced.Subnets[0].Moved != 0 {
		t.Errorf("%+v; ibswitches before:\n%s\nand after:\n%s", replaced, before, after)
	}

	var managers []struct {
		Effect struct {
			After struct {
				Busiest int `json:"busiest_link"`
			}
		}
	}
	if f.Softib("sm", "undrain", "spine1", "--json").JSON(&managers); managers[0].Effect.After.Busiest != 12 {
		t.Errorf("after undraining: %+v", managers)
	}
	f.Softib("node", "replace", "node5").Output()
	f.Pair("node5", "node1", "ibv_rc_pingpong", "-e", "-n", "10")
}

func TestEditedOpenSMFilesAreReloaded(t *testing.T) {
	const everyone = "Default=0x7fff, ipoib : ALL=full ;\n"
	files := harness.New(t, harness.Config{})
	partitions, conf := files.WriteFile("partitions.conf", everyone), files.WriteFile("opensm.conf", "routing_engine ftree\n")
	f := harness.Up(t, harness.Config{Text: rehearsed + fmt.Sprintf("opensm: {conf: %q, partitions: %q}\n", conf, partitions)})
	harness.Contains(t, f.Softib("sm", "reload").Output(), "already have the policy", "0 of 240")

	files.WriteFile("partitions.conf", everyone+"red=0x12 : ALL=full ;\n")
	files.WriteFile("opensm.conf", "routing_engine updn\n")
	harness.Contains(t, f.Softib("sm", "reload").Output(), "partition 0x0012 red is new", "the routing has changed")
	harness.Contains(t, f.On("node7", "smpquery", "-D", "pkeys", "0").Output(), "0x8012")
	harness.Contains(t, f.Softib("sm", "status").Output(), "updn was asked for")

	files.WriteFile("opensm.conf", "lmc 2\n")
	f.Softib("sm", "reload").Fails("the LMC has changed", "nothing was reloaded")
	harness.Contains(t, f.Softib("sm", "routing", "minhop").Output(), "minhop was asked for", "Routes moved")
}
